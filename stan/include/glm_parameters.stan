vector[P] coefficient_raw;
vector<multiplier=log_tau_sd>[varying] log_tau_raw;
vector[varying * J] group_raw;
