// Prints the name of each hot loop, and its floating-point operations a second at a usual size.
#include <chrono>
#include <cstdio>
#include <ivbandit/units/kernels.hpp>
#include <ivbandit/units/linalg.hpp>

using namespace ivbandit;
using namespace ivbandit::detail;

template <typename Work>
void report(const char* name, double multiply_adds, const Work& work) {
  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  double calls = 0;
  for (; Clock::now() - start < std::chrono::milliseconds(300); ++calls) work();
  std::printf(
      "%s|%g\n", name,
      2 * multiply_adds * calls / std::chrono::duration<double>(Clock::now() - start).count());
}

int main() {
  constexpr Index n = 384;
  constexpr Index p = 256;
  const Matrix A = Matrix::Random(n, p);
  const Matrix S = squares_of(A);
  const Matrix L = definite_root(S);
  Matrix sums = S;
  Matrix rows = A;
  report("Summing the squares of 384 rows of 256 features", n * p * p / 2.0,
         [&] { add_lower_products(A, sums); });
  report("Whitening those rows", n * p * p / 2.0, [&] { whiten_rows(L, rows = A); });
  report("Factoring and inverting their sums", p * p * p / 2.0,
         [&] { times_own_transpose(inverse_root(definite_root(S))); });

  report("Summing the squares of 48 of those features", n * 48 * 48 / 2.0,
         [&] { add_lower_products(A.leftCols(48), sums.topLeftCorner(48, 48)); });

  PackedRoot<float> root(inverse_root(L));
  const Eigen::VectorXf x = Eigen::VectorXf::Random(p);
  Eigen::VectorXf loadings(p), u(p);
  ScratchOf<float> scratch;
  report("The variance of one arm, in single precision", p * p / 2.0,
         [&] { write_loadings(root, x.data(), loadings.data()); });
  loadings /= 1000;
  report("Its rank-one update, likewise", 3 * p * p / 2.0,
         [&] { observe_in_root(loadings.data(), 1, root, u.data(), scratch); });
}
