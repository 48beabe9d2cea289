#include include/data_rows.stan
array[N] int<lower=0> y;  // the counts
vector[N] log_exposure;  // the offset; ppc default: 0
#include include/data_groups.stan
#include include/data_log_lik.stan
