int<lower=1> J;  // the number of groups; inferred
array[N] int<lower=1, upper=J> group;  // each row's group, as index(column); one group means no varying intercepts; ppc default: index(1)
int<lower=0, upper=1> new_groups;  // 1 replicates with fresh group effects; ppc default: 0
