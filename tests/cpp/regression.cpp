#include "fixtures.hpp"

TEST_CASE("the three solvers agree") {
  const RowMatrix Z = normals(120, 2, 5);
  const RowMatrix X = Z + 0.3 * normals(120, 2, 6);
  const Vector y = X.col(0).array().sin();
  const auto fitted = [&](const Kernel& kernel, Solver solver) {
    DualIVOptions options;
    options.kernel = options.dual_kernel = kernel;
    options.lambda_dual = options.lambda_primal = 0.01;
    options.solver = solver;
    DualIV model(options);
    model.fit({X, y, Z, {}}, Execution(2));
    return model.predict(X);
  };
  const Kernel finite = Kernel::polynomial(2) + Kernel::linear() * Kernel::delta().on({0});
  CHECK(close(fitted(finite, Solver::kFeatures), fitted(finite, Solver::kDense), 1e-9));
  const Kernel smooth = Kernel::matern(1.5);
  CHECK(close(fitted(smooth, Solver::kLowRank), fitted(smooth, Solver::kDense), 1e-9));
}

TEST_CASE("the core checks a sample itself") {
  const RowMatrix X = normals(5, 2, 7);
  DualIV model{DualIVOptions()};
  CHECK_THROWS_WITH(model.predict(X), "not been fitted");
  CHECK_THROWS_WITH(model.fit({X, Vector(Vector::Ones(4)), X, {}}), "y has 4");
}
