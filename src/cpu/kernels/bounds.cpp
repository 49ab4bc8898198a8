// all_between with tensors as its bounds. The three inputs may have any dtypes, and are compared
// exactly: as floats or doubles where those hold all three, and otherwise as pairs of doubles.

#include <array>
#include <cstdint>
#include <type_traits>

#include "cpu/kernels/choose.hpp"
#include "cpu/kernels/failures.hpp"
#include "cpu/kernels/terms.hpp"

AXISFOLD_TARGET_BEGIN
namespace {

constexpr std::array kCompared{Role::x, Role::low, Role::high};
/// The dtypes of those three.
using Compared = std::array<DType, kCompared.size()>;

constexpr bool is_long_integer(DType dtype) {
  return core::is_integer(dtype) && size_of(dtype) == 8;
}

template <class K, class Input>
struct OutsideBounds : FailureKernel<hwy::MakeUnsigned<typename Input::Second>>, FailureFold {
  using In = Input;
  using Lane = typename In::Second;
  static constexpr Role kSecondRole = Role::low;

  template <class V, class Pick>
  HWY_INLINE void step(Pack<V, 1>& failed, const Pack<V, 0>& /*context*/, const Pick& pick, V x,
                       V low, V high) const {
    const auto holds = static_cast<const K&>(*this).lies_between(x, low, high);
    const hn::DFromV<V> d;
    const V all_ones = hn::BitCast(d, hn::Set(hn::RebindToSigned<decltype(d)>(), -1));
    failed[0] = hn::IfThenElse(holds, failed[0], pick.or_else(all_ones, failed[0]));
  }

  static void scan(Tile& tile, Planes work) { tile.fold(kFold<K>, work, work); }
};

template <class X, class Limit, class Selection>
struct OutsideFloats
    : OutsideBounds<OutsideFloats<X, Limit, Selection>, Reads<X, Selection, Limit, 2>> {
  template <class V>
  static HWY_INLINE auto lies_between(V x, V low, V high) {
    return hn::And(low <= x, x <= high);
  }
};

/// Each lane holds a double or the bits of a 64-bit integer.
struct OutsidePairs : OutsideBounds<OutsidePairs, Reads<double, SelectMasked, double, 2>> {
  explicit OutsidePairs(const Arguments& arguments) : dtypes(arguments.own_as<Compared>()) {}

  /// The high part is the nearest double, so pairs compare in the order of their parts.
  template <class V>
  static HWY_INLINE Twofold<V> value_of(V lane, DType dtype) {
    if (dtype == DType::int64) return integer_value<std::int64_t>(lane);
    if (dtype == DType::uint64) return integer_value<std::uint64_t>(lane);
    return {lane, constant_like(lane, 0)};
  }
  template <class V>
  static HWY_INLINE auto is_at_most(Twofold<V> a, Twofold<V> b) {
    return hn::Or(a.high < b.high, hn::And(a.high == b.high, a.low <= b.low));
  }
  template <class V>
  [[nodiscard]] HWY_INLINE auto lies_between(V x, V low, V high) const {
    const Twofold<V> value = value_of(x, dtypes[0]);
    return hn::And(is_at_most(value_of(low, dtypes[1]), value),
                   is_at_most(value, value_of(high, dtypes[2])));
  }

  Compared dtypes;
};

/// Bit i of the index is set where input i is a 64-bit integer, whose bits are read as they are.
constexpr auto kPairKernels = [] {
  std::array<Kernel, 1U << kCompared.size()> kernels{};
  for (unsigned index = 0; index < kernels.size(); ++index) {
    kernels[index] = kFailureKernel<OutsidePairs>;
    for (unsigned i = 0; i < kCompared.size(); ++i) {
      if ((index >> i & 1) != 0) kernels[index].inputs[i].source = DType::int64;
    }
  }
  return kernels;
}();

const Kernel* bounds_kernel(const Compared& dtypes, bool has_mask) {
  unsigned long_integers = 0;
  for (unsigned i = 0; i < dtypes.size(); ++i) {
    long_integers |= is_long_integer(dtypes[i]) ? 1U << i : 0;
  }
  // A 64-bit bound is rounded only beyond 2^53, far outside the range of a shorter integer x, so
  // doubles still compare those exactly.
  const bool x_is_shorter_integer = !core::is_float(dtypes[0]) && size_of(dtypes[0]) < 8;
  if (long_integers != 0 && !x_is_shorter_integer) return &kPairKernels.at(long_integers);
  if (has_mask) return &kFailureKernel<OutsideFloats<double, double, SelectMasked>>;
  if (!fits_float32(dtypes[0])) return &kFailureKernel<OutsideFloats<double, double, SelectAll>>;
  return fits_float32(dtypes[1]) && fits_float32(dtypes[2])
             ? &kFailureKernel<OutsideFloats<float, float, SelectAll>>
             : &kFailureKernel<OutsideFloats<float, double, SelectAll>>;
}

}  // namespace

Choice between_tensors(const Signature& signature) {
  Compared dtypes{};
  for (std::size_t i = 0; i < dtypes.size(); ++i) {
    dtypes[i] = signature.inputs[kCompared[i]].value_or(DType::float64);
  }
  return {bounds_kernel(dtypes, signature.has(Role::where)), Arguments::of(signature, dtypes)};
}

AXISFOLD_TARGET_END
