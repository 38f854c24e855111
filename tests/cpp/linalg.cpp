#include "fixtures.hpp"
#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/rank_one.hpp"
#include "ivbandit/linalg/ridge.hpp"
#include "ivbandit/linalg/substitution.hpp"

TEST_CASE("pivoted Cholesky finds the rank whatever the scales") {
  Matrix root = normals(230, 150, 2);
  const Matrix unit = detail::product(root, root.transpose());
  Vector scales(230);
  for (Index i = 0; i < 230; ++i) scales[i] = std::pow(10.0, static_cast<double>(i % 40 - 20));
  const detail::PivotedCholesky cholesky(scales.asDiagonal() * unit * scales.asDiagonal(),
                                         {230, 1e-11}, Execution(2));
  CHECK(cholesky.rank() == 150);
  root = scales.cwiseInverse().asDiagonal() * cholesky.root();
  CHECK(close(detail::product(root, root.transpose()), unit, 1e-10));
}

TEST_CASE("ridge without a penalty shares a coefficient between equal columns") {
  Matrix A = normals(20, 3, 3);
  A.col(2) = A.col(0);
  const Vector b = 4 * A.col(0) - A.col(1);
  CHECK(close(detail::solve_ridge(A, b, 0), Eigen::Vector3d(2, -1, 2), 1e-12));
}

TEST_CASE("moments fed in pieces equal one batch") {
  const Matrix rows = normals(20'000, 3, 4).array() + 1e9;
  const auto sum = [&](Index piece, Index threads) {
    detail::Moments moments(3, 3);
    detail::for_blocks(rows.rows(), piece, [&](Index start, Index count) {
      const auto fill = [&](Index first, MatrixOut out) {
        out = rows.middleRows(start + first, out.rows());
      };
      detail::accumulate(moments, count, {}, fill, Execution(threads));
    });
    return Matrix(moments.scatter().diagonal() / moments.weight());
  };
  CHECK(close(sum(20'000, 2), Vector::Ones(3), 0.03));
  CHECK(close(sum(7, 1), sum(20'000, 2), 1e-6));
}

TEST_CASE("tiles match plain sums at every ragged size") {
  for (const Index n : {1, 3, 4, 7, 13, 26, 37, 300}) {
    for (const Index p : {1, 2, 5, 16, 19, 70, 203}) {
      const Matrix A = normals(n, p, 5);
      const Matrix B = normals(p, 7, 6);
      CHECK(close(detail::product(A, B), A.lazyProduct(B), 1e-13));
      Matrix S = detail::squares_of(A);
      CHECK(close(S, A.transpose().lazyProduct(A), 1e-13));
      S.diagonal().array() += 1;
      const Matrix L = detail::definite_root(S);
      CHECK(L.isLowerTriangular(0));
      CHECK(close(L.lazyProduct(L.transpose()), S, 1e-12));
      Matrix whitened = A;
      detail::whiten_rows(L, whitened);
      CHECK(close(whitened.lazyProduct(L.transpose()), A, 1e-12));
      Matrix solved = A.transpose();
      detail::solve_definite(L, solved);
      CHECK(close(S.lazyProduct(solved), A.transpose(), 1e-10));
      const Matrix inverse = detail::times_own_transpose(detail::inverse_root(L));
      CHECK(close(inverse.lazyProduct(S), Matrix::Identity(p, p), 1e-10));
    }
  }
}

TEST_CASE("a packed root in single precision follows a plain one at every ragged size") {
  for (const Index p : {1, 7, 16, 17, 40, 131}) {
    Matrix R = normals(p, p, 1).triangularView<Eigen::Upper>();
    const Vector x = normals(p, 1, 2);
    detail::PackedRoot<float> packed(R);
    const Vector pushed = R.lazyProduct(R.transpose().lazyProduct(x).eval());
    CHECK(close(detail::covariance_times(packed, x), pushed, 1e-5));

    const Eigen::VectorXf narrow = x.cast<float>();
    Eigen::VectorXf loadings(p), u(p);
    detail::ScratchOf<float> scratch;
    detail::write_loadings(packed, narrow.data(), loadings.data());
    detail::observe_in_root(loadings.data(), 0.7, packed, u.data(), scratch);
    CHECK(close(u.cast<double>(), pushed, 1e-5));
    const Matrix next = packed.dense();
    CHECK(next.isUpperTriangular(0));
    CHECK(close(next.lazyProduct(next.transpose()),
                R.lazyProduct(R.transpose()) -
                    pushed.lazyProduct(pushed.transpose()) * 0.7 / (1 + 0.7 * x.dot(pushed)),
                1e-5));
  }
}
