#include "api/normalize.hpp"

#include <algorithm>
#include <cmath>

#include "api/aligned.hpp"
#include "api/batch_norm.hpp"
#include "axisfold/reductions.hpp"
#include "core/checks.hpp"

namespace axisfold::api {
namespace {

/// A sum over no axes copies between any dtypes and layouts.
void copy_converted(const View& from, const MutableView& to) {
  sum(from, to, {.axes = Axes::none()});
}

std::vector<double> channel_values(std::string_view name, const View& view, std::int64_t channels) {
  core::check_shape(name, view.shape(), {channels});
  std::vector<double> values(channels);
  copy_converted(view, values);
  return values;
}

/// `batch_norm_affine` for narrower floats in which a step would overflow, a few samples at a time.
void affine_through_doubles(const View& x, const View* dy, const View& coefficients,
                            const MutableView& out) {
  if (x.size() == 0) return;
  constexpr std::int64_t kElementsAtOnce = 1 << 16;
  const std::int64_t samples = x.shape()[0];
  const std::int64_t sample_size = x.size() / samples;
  const std::int64_t step = std::clamp<std::int64_t>(kElementsAtOnce / sample_size, 1, samples);
  std::vector<double> memory(3 * step * sample_size);
  for (std::int64_t first = 0; first < samples; first += step) {
    const Dims shape{std::min(step, samples - first), x.shape()[1], x.shape()[2]};
    const auto part = [&](const auto& whole) {
      return with_layout(whole, shape, whole.byte_strides(), first * whole.byte_strides()[0]);
    };
    const auto wide = [&](int i) { return MutableView(&memory[i * step * sample_size], shape); };
    const View wide_dy = wide(1);
    copy_converted(part(x), wide(0));
    if (dy != nullptr) copy_converted(part(*dy), wide(1));
    batch_norm_affine(wide(0), dy != nullptr ? &wide_dy : nullptr, coefficients, wide(2));
    copy_converted(wide(2), part(out));
  }
}

}  // namespace

Normalization::Normalization(const View& mean, const View& variance, double eps, const View* weight)
    : mean_(channel_values("mean", mean, mean.size())),
      invstd_(channel_values("variance", variance, channels())),
      scale_(weight != nullptr ? channel_values("weight", *weight, channels())
                               : std::vector<double>(channels(), 1)) {
  for (std::int64_t c = 0; c < channels(); ++c) {
    invstd_[c] = 1 / std::sqrt(invstd_[c] + eps);
    scale_[c] *= invstd_[c];
  }
}

void Normalization::forward(const View& x, const View* bias, const MutableView& y) const {
  map(x, nullptr, scale_,
      bias != nullptr ? channel_values("bias", *bias, channels()) : std::vector<double>(channels()),
      y);
}

void Normalization::parameter_gradients(const View& x, const View& dy, const MutableView& dweight,
                                        const MutableView& dbias) const {
  std::vector<double> dots(channels());
  batch_norm_gradient_sums(dy, x, mean_, dbias, dots);
  for (std::int64_t c = 0; c < channels(); ++c) dots[c] *= invstd_[c];
  copy_converted(dots, dweight);
}

void Normalization::input_gradient(const View& x, const View& dy, const View& dweight,
                                   const View& dbias, std::int64_t count,
                                   const MutableView& dx) const {
  std::vector<double> slope = channel_values("the weight's gradient", dweight, channels());
  std::vector<double> shift = channel_values("the bias's gradient", dbias, channels());
  const auto divisor = static_cast<double>(-std::max<std::int64_t>(count, 1));
  for (std::int64_t c = 0; c < channels(); ++c) {
    slope[c] = slope[c] / divisor * invstd_[c];
    shift[c] /= divisor;
  }
  map(x, &dy, slope, shift, dx);
}

void Normalization::map(const View& x, const View* dy, const std::vector<double>& slope,
                        const std::vector<double>& shift, const MutableView& out) const {
  const std::int64_t size = channels();
  const auto table_of = [&]<class Lane>(Lane /*type*/) {
    std::vector<Lane> table(4 * size);
    for (std::int64_t c = 0; c < size; ++c) {
      table[c] = static_cast<Lane>(mean_[c]);
      table[size + c] = static_cast<Lane>(slope[c]);
      // What rounding takes from the mean goes into the shift, so a large mean costs no accuracy.
      table[2 * size + c] = static_cast<Lane>(shift[c] + (table[c] - mean_[c]) * slope[c]);
      table[3 * size + c] = static_cast<Lane>(scale_[c]);
    }
    return table;
  };
  // No distance from the mean exceeds the deviation times the root of the count, which is under
  // 2^32. So below this limit, no step can overflow a float unless the result does.
  constexpr double kLimit = 0x1p64;
  bool overflows = false;
  for (std::int64_t c = 0; c < size; ++c) {
    overflows |= std::abs(shift[c]) > kLimit ||
                 std::max(std::abs(slope[c]), 1.0) > kLimit * std::min(invstd_[c], 1.0);
  }
  if (x.dtype() == DType::float64) {
    batch_norm_affine(x, dy, {table_of(double{}), {4, size}}, out);
  } else if (!overflows) {
    batch_norm_affine(x, dy, {table_of(float{}), {4, size}}, out);
  } else {
    affine_through_doubles(x, dy, {table_of(double{}), {4, size}}, out);
  }
}

void update_running(const MutableView& running, const View& value, double factor, double share) {
  std::vector<double> next = channel_values("a running statistic", running, value.size());
  const std::vector<double> values = channel_values("a statistic", value, value.size());
  for (std::size_t c = 0; c < next.size(); ++c) {
    next[c] = (1 - share) * next[c] + share * (values[c] * factor);
  }
  copy_converted(next, running);
}

}  // namespace axisfold::api
