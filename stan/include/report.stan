// Generated quantities. Needs `centre`, the intercept when theta_raw is 0.
real intercept = centre + to_user[1] * theta_raw;
vector[K] beta = tail(to_user * theta_raw, K);
