// Transformed data. Needs `unit`, the scale of the linear predictor.
int P = K + 1;
matrix[N, P] design;
matrix[P, P] to_user;
(design, to_user) = whiten(X);
design *= unit;
to_user *= unit;
