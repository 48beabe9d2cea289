int<lower=0, upper=1> with_log_lik;  // 1 writes each row's log likelihood; ppc default: nrow() <= 5000
