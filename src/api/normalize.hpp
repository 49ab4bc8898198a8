#pragma once

// A training step of batch norm, given the statistics of a batch that may span several processes.
// Activations and their gradients are row-major [outer, C, inner], of one float dtype. Every other
// tensor has one axis of C, and any float dtype. An absent weight is 1, and an absent bias 0.

#include <cstdint>
#include <vector>

#include "axisfold/view.hpp"

namespace axisfold::api {

class Normalization {
 public:
  /// `variance` is the biased one.
  Normalization(const View& mean, const View& variance, double eps, const View* weight);

  void forward(const View& x, const View* bias, const MutableView& y) const;
  /// This process's share of the two gradients, as float64.
  void parameter_gradients(const View& x, const View& dy, const MutableView& dweight,
                           const MutableView& dbias) const;
  /// `dweight` and `dbias` are those of the whole batch, which has `count` values for a channel.
  void input_gradient(const View& x, const View& dy, const View& dweight, const View& dbias,
                      std::int64_t count, const MutableView& dx) const;

 private:
  [[nodiscard]] std::int64_t channels() const { return std::ssize(mean_); }
  /// `out = (x - mean) * slope + shift`, or with `dy`, that plus `dy`, times `scale_`.
  void map(const View& x, const View* dy, const std::vector<double>& slope,
           const std::vector<double>& shift, const MutableView& out) const;

  std::vector<double> mean_;
  std::vector<double> invstd_;
  std::vector<double> scale_;  ///< The weight times `invstd_`.
};

/// `running += share * (factor * value - running)`, in doubles.
void update_running(const MutableView& running, const View& value, double factor, double share);

}  // namespace axisfold::api
