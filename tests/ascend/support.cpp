#include "ascend/support.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <limits>
#include <numeric>

#include "ascend/tiling/infer.hpp"

namespace axisfold::ascend::testing {
namespace {

constexpr std::uint8_t kPattern = 0x5A;

void cast(const View& from, const MutableView& to) { sum(from, to, {.axes = Axes::none()}); }

std::string list(const Dims& dims) {
  std::string text;
  for (const std::int64_t value : dims) text += (text.empty() ? "" : ",") + std::to_string(value);
  return "[" + text + "]";
}

/// Calls `visit` with the address of each element, in row-major order.
template <class Visit>
void each_element(const Tensor& tensor, const Visit& visit) {
  const Dims strides = tensor.byte_strides();
  for (std::int64_t i = 0, size = tensor.size(); i < size; ++i) {
    std::int64_t offset = 0;
    for (std::int64_t rest = i, axis = strides.size() - 1; rest > 0; rest /= tensor.shape[axis--]) {
      offset += rest % tensor.shape[axis] * strides[axis];
    }
    visit(i, static_cast<std::uint8_t*>(tensor.data) + offset);
  }
}

template <class Measure>
double worst(const Array& actual, const Array& exact, const Measure& measure) {
  const Values got = actual.values();
  const Values wanted = exact.values();
  double error = 0;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i]))) continue;
    const double one = measure(std::abs(got[i] - wanted[i]), std::abs(wanted[i]));
    error = std::isnan(one) ? std::numeric_limits<double>::infinity() : std::max(error, one);
  }
  return error;
}

}  // namespace

Array::Array(DType dtype, const Dims& shape, const Dims& strides, std::int64_t lead)
    : tensor(row_major(nullptr, dtype, shape)) {
  if (!strides.empty()) tensor.strides = strides;
  storage_.assign(kCacheLineBytes + lead + tensor.reach(), kPattern);
  const auto address = reinterpret_cast<std::uintptr_t>(storage_.data());
  tensor.data = storage_.data() + (0 - address) % kCacheLineBytes + lead;
}

Array& Array::set(const Values& values) {
  if (is_float(tensor.dtype) || tensor.dtype == DType::float64) {
    cast(View(values, tensor.shape), view());
    return *this;
  }
  each_element(tensor, [&](std::int64_t i, std::uint8_t* element) {
    const auto whole = static_cast<std::int32_t>(values[i]);
    std::memcpy(element, &whole, size_of(tensor.dtype));
  });
  return *this;
}

Values Array::values() const {
  Values result(tensor.size());
  // As bytes, since a result of 1 must not be any other true value.
  const DType dtype = tensor.dtype == DType::boolean ? DType::uint8 : tensor.dtype;
  cast(View(tensor.data, dtype, tensor.shape, tensor.strides), MutableView(result, tensor.shape));
  return result;
}

MutableView Array::view() const {
  return {tensor.data, tensor.dtype, tensor.shape, tensor.strides};
}

bool Array::only_elements_were_written() {
  each_element(tensor, [&](std::int64_t, std::uint8_t* element) {
    std::memset(element, kPattern, size_of(tensor.dtype));
  });
  return std::ranges::count(storage_, kPattern) == std::ssize(storage_);
}

Reports Variation::run(const Program& program) const {
  std::vector<std::uint8_t> workspace(program.workspace_bytes());
  model::Device device(platform, order);
  device.run(program, workspace.data());
  return device.reports();
}

std::string Variation::name() const {
  return std::string(platform.soc) + ", " + std::to_string(platform.cores) + " cores, UB " +
         std::to_string(platform.ub_bytes) + ", order " + std::to_string(static_cast<int>(order));
}

std::vector<Variation> variations(const Platform& platform) {
  const std::array<std::array<int, 2>, 3> cores{{{8, 10}, {40, 48}, {8, 72}}};
  std::vector<Variation> all;
  for (const auto order :
       {model::BlockOrder::forward, model::BlockOrder::reversed, model::BlockOrder::shuffled}) {
    for (const int count : cores[static_cast<int>(platform.arch)]) {
      for (const int ub_bytes : {platform.ub_bytes, kLeastUbBytes}) {
        all.push_back({{platform.soc, platform.arch, count, ub_bytes}, order});
      }
    }
  }
  return all;
}

std::vector<Variation> vector_variations() {
  std::vector<Variation> all = variations(kAscend910B);
  for (const Variation& variation : variations(kAscend950)) all.push_back(variation);
  return all;
}

Dims Shape::reduced() const { return ascend::reduced_shape(sizes, dims, keepdim); }
Options Shape::options() const { return {dims.empty() ? Axes::all() : Axes(dims), keepdim}; }
std::int64_t Shape::size() const { return Tensor{.shape = sizes}.size(); }
std::string Shape::name() const { return list(sizes) + " over " + list(dims); }

// The standard's distributions differ between libraries; these give the same cases everywhere.

std::int64_t Random::below(std::int64_t limit) {
  return static_cast<std::int64_t>(engine_() % limit);
}

double Random::between(double low, double high) {
  return low + (high - low) * static_cast<double>(engine_() >> 11U) * 0x1p-53;
}

std::int64_t Random::up_to(std::int64_t most) {
  return std::min(most, static_cast<std::int64_t>(std::pow(most + 1, between(0, 1))));
}

Values Random::normal(std::int64_t count, double mean, double deviation) {
  Values values(count);
  for (double& value : values) {
    const double radius = std::sqrt(-2 * std::log(1 - between(0, 1)));
    value = mean + deviation * radius * std::cos(between(0, 2 * M_PI));
  }
  return values;
}

Values Random::standard_data(std::int64_t count) {
  if (below(2) == 0) {
    const double mean = between(-5, 5);
    return normal(count, mean, between(0.1, 2));
  }
  Values values(count);
  for (double& value : values) value = between(-5, 5);
  return values;
}

Values Random::flags(std::int64_t count, int common, int rare, double chance) {
  Values values(count);
  for (double& value : values) {
    const bool is_true = (between(0, 1) < chance ? rare : common) != 0;
    value = is_true ? static_cast<std::int8_t>(1 + below(255)) : 0;
  }
  return values;
}

Shape Random::shape(int rank, std::int64_t elements) {
  std::vector<std::int64_t> sizes(rank);
  for (int axis = 0; axis < rank; ++axis) {
    const double room = std::pow(elements, std::min(1.0, 2.0 / (rank - axis + 1)));
    sizes[axis] = axis + 1 < rank ? up_to(std::llround(room) + 1) : 1 + below(elements);
    elements = std::max<std::int64_t>(elements / sizes[axis], 1);
  }
  std::swap(sizes.back(), sizes[below(rank)]);
  Shape shape{sizes, {}, below(2) == 0};
  for (int axis = 0; axis < rank; ++axis) {
    if (below(2) == 0) shape.dims.push_back(axis - below(2) * rank);
  }
  return shape;
}

Array Random::array(DType dtype, const Dims& shape, bool aligned) {
  if (shape.empty() || below(3) > 0) return {dtype, shape};
  std::vector<int> order(shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  std::swap(order[0], order[below(shape.size())]);
  Dims strides = shape;
  std::int64_t stride = 1 + below(3) / 2;
  for (const int axis : order) {
    strides[axis] = stride;
    stride = stride * shape[axis] + below(2);
  }
  return {dtype, shape, strides, below(16) * (aligned ? size_of(dtype) : 1)};
}

Array Random::spaced_array(DType dtype, const Dims& shape, double gap) {
  Dims strides = shape;
  const int last = shape.size() - 1;
  std::int64_t stride = shape[last] < 32 ? 1 : 2 + below(4);
  for (int axis = last; axis >= 0; --axis) {
    strides[axis] = stride;
    stride = stride * shape[axis] + below(3);
  }
  Array array(dtype, {stride}, {}, below(8));
  array.set(Values(stride, gap));
  array.tensor.shape = shape;
  array.tensor.strides = strides;
  return array;
}

Shape Random::shape_with_lines(std::int64_t elements) {
  const std::int64_t inner = below(3) == 0 ? 32 + up_to(600) : 1 + up_to(30);
  const std::int64_t outer = up_to(4);
  const std::int64_t outermost = up_to(4);
  const std::int64_t rows = 1 + below(elements / (inner * outer * outermost) + 1);
  return {{outermost, outer, rows, inner}, below(2) == 0 ? Dims{0, 2} : Dims{1, 3}};
}

double error_in_tolerances(const Array& actual, const Array& exact) {
  const DType dtype = actual.tensor.dtype;
  const int bits = dtype == DType::float32 ? 13 : (dtype == DType::float16 ? 10 : 7);
  return worst(actual, exact,
               [&](double error, double size) { return std::ldexp(error / (1 + size), bits); });
}

void print_worst(const std::map<DType, double>& errors) {
  for (const auto& [dtype, error] : errors) {
    std::printf("%s: worst error %.4f of standard B's tolerance\n",
                std::string(name_of(dtype)).c_str(), error);
  }
}

double relative_error(const Array& actual, const Array& exact) {
  return worst(actual, exact, [](double error, double size) { return error / size; });
}

std::int64_t total(const Reports& reports, std::int64_t model::Report::* count) {
  std::int64_t sum = 0;
  for (const model::Report& report : reports) sum += report.*count;
  return sum;
}

double imbalance(const model::Report& report, const Platform& platform) {
  return static_cast<double>(std::ranges::max(report.read_by_block) * platform.cores) /
         static_cast<double>(report.gm_read);
}

}  // namespace axisfold::ascend::testing
