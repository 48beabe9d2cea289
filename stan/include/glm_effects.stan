// Transformed parameters. Each group effect is its approximate conditional mean plus its
// approximate conditional sd times group_raw: centred where a group has much data, and
// non-centred where it has little.
vector[P] theta_raw;
vector[varying] tau = tau_mode * exp(log_tau_raw);
vector[varying * J] group_effect;
if (varying) {
  real tau_precision = inv_square(tau[1]);
  vector[J] effect_sd = inv_sqrt(information + tau_precision);
  vector[J] effect_variance = square(effect_sd);
  vector[P] step_sd = inv_sqrt(within + between * effect_variance * tau_precision);
  vector[P] theta_step = step_sd .* coefficient_raw;
  theta_raw = theta_mode + basis * theta_step;
  group_effect = effect_variance .* (pull - leverage * theta_step) + effect_sd .* group_raw;
  jacobian += log_tau_raw[1] + sum(log(step_sd)) + sum(log(effect_sd));
} else {
  theta_raw = theta_mode + basis * coefficient_raw;
}
