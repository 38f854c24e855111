// An upper triangular matrix that is read whole in every round, and so is stored to stream well.
#pragma once

#include <array>
#include <vector>

#include "ivbandit/linalg/simd/loops.hpp"

namespace ivbandit::detail {

// Panels of columns follow each other, each cut off below its own corner of the diagonal.
template <typename T>
class PackedRoot {
 public:
  PackedRoot() = default;
  explicit PackedRoot(const MatrixIn& R) : size_(R.cols()), lines_(start_of(size_ + kWidth - 1)) {
    each_panel([&](Index first, simd::Block<T> panel) {
      for (Index j = 0; j < panel.cols; ++j)
        narrow(R.col(first + j).data(), first + j + 1, panel.data + j * panel.stride);
    });
  }

  // What is too small to matter becomes 0, as subnormal numbers would slow every product.
  static void narrow(const double* from, Index n, T* to) {
    constexpr double kNegligible = 1e-17;
    for (Index i = 0; i < n; ++i)
      to[i] = static_cast<T>(std::abs(from[i]) < kNegligible ? 0 : from[i]);
  }

  Index rows() const { return size_; }

  Matrix dense() const {
    Matrix R = zeros(size_, size_);
    each_panel([&](Index first, simd::Block<const T> panel) {
      for (Index j = 0; j < panel.cols; ++j)
        std::copy_n(panel.data + j * panel.stride, panel.rows, R.col(first + j).data());
    });
    return R;
  }

  // Calls visit(its first column, panel), from left to right.
  template <typename Visit>
  void each_panel(const Visit& visit) {
    each_panel_of(reinterpret_cast<T*>(lines_.data()), visit);
  }
  template <typename Visit>
  void each_panel(const Visit& visit) const {
    each_panel_of(reinterpret_cast<const T*>(lines_.data()), visit);
  }

 private:
  static constexpr Index kWidth = 16;
  struct alignas(simd::kCacheLine) Line {
    std::array<T, kWidth> entries;
  };

  // The lines before the panel that holds this column.
  static Index start_of(Index column) {
    const Index panels = column / kWidth;
    return kWidth * panels * (panels + 1) / 2;
  }

  template <typename Entry, typename Visit>
  void each_panel_of(Entry* data, const Visit& visit) const {
    for (Index first = 0; first < size_; first += kWidth) {
      const Index count = std::min(kWidth, size_ - first);
      visit(first, simd::Block<Entry>{data + kWidth * start_of(first), first + count, count,
                                      first + kWidth});
    }
  }

  Index size_ = 0;
  std::vector<Line> lines_;
};

}  // namespace ivbandit::detail
