// min and max, with and without NaN. Every element is compared as a signed integer, its *grade*, so
// one kernel for each element size serves every dtype.
//
// A float's key (simd/order.hpp) has NaNs beyond both infinities. A grade is the key plus a shift
// that wraps the NaNs of one end around to the other. With all of them at the near end, the extreme
// is NaN if any element is. With all at the far end, it is NaN only if every element is.

#include <bit>
#include <cstdint>
#include <limits>

#include "core/bounds.hpp"
#include "cpu/bit_range.hpp"
#include "cpu/float_environment.hpp"
#include "cpu/kernels/assemble.hpp"
#include "cpu/kernels/choose.hpp"

AXISFOLD_TARGET_BEGIN
namespace {

/// What the kernel needs to know of the dtype and of the call, as bits of an element.
struct ExtremeConstants {
  std::uint64_t shift;    ///< For the least. That for the greatest is its negative.
  std::uint64_t ceiling;  ///< Floats: infinity. Integers: the largest result, 1 for a bool.
  std::uint64_t initial;
  std::uint32_t has_initial;
  std::uint32_t is_float;

  /// With `own_as`, GCC copies the struct through memory for each vector of results, and stalls.
  static HWY_INLINE ExtremeConstants of(const Arguments& arguments) {
    const auto& [shift, ceiling, initial, flags] = arguments.own;
    static_assert(std::endian::native == std::endian::little);
    return {shift, ceiling, initial, static_cast<std::uint32_t>(flags),
            static_cast<std::uint32_t>(flags >> 32)};
  }
};

template <class Key>
class Grading {
 public:
  explicit Grading(const Arguments& arguments)
      : shift_(static_cast<Key>(ExtremeConstants::of(arguments).shift)),
        flipped_(ExtremeConstants::of(arguments).is_float != 0 ? std::numeric_limits<Key>::max()
                                                               : 0) {}

  /// From bits to keys, or back.
  template <class V>
  [[nodiscard]] HWY_INLINE V flip(V value) const {
    if constexpr (sizeof(Key) == 1) return value;
    return hn::Xor(value, hn::And(hn::BroadcastSignBit(value), hn::Set(hn::DFromV<V>(), flipped_)));
  }
  /// An element's grade as the least, and as the greatest.
  template <class V>
  [[nodiscard]] HWY_INLINE Pack<V, 2> grades(V bits) const {
    const V shift = hn::Set(hn::DFromV<V>(), shift_);
    return {flip(bits) + shift, flip(bits) - shift};
  }
  template <class V>
  [[nodiscard]] HWY_INLINE Pack<V, 2> keys(const Pack<V, 2>& grades) const {
    const V shift = hn::Set(hn::DFromV<V>(), shift_);
    return {grades[0] - shift, grades[1] + shift};
  }

 private:
  Key shift_;
  Key flipped_;
};

/// The grades of the least element and of the greatest.
template <class Key>
struct GradeRange {
  using Lane = Key;
  using Element = Key;
  using D = Full<Lane>;
  using Fields = std::tuple<Key, Key>;
  using State = Pack<hn::Vec<D>, 2>;
  static constexpr std::array kLoneStatistics{Statistic::least, Statistic::greatest};
  static constexpr std::array kStatistics{Statistic::least, Statistic::greatest, Statistic::some};

  template <class Tag = D>
  static HWY_INLINE Pack<hn::Vec<Tag>, 2> identity(Tag d = {}) {
    return {hn::Set(d, std::numeric_limits<Key>::max()),
            hn::Set(d, std::numeric_limits<Key>::min())};
  }
  template <class V>
  static HWY_INLINE Pack<V, 2> merge(const Pack<V, 2>& a, const Pack<V, 2>& b) {
    return {hn::Min(a[0], b[0]), hn::Max(a[1], b[1])};
  }

  /// `some` is whether any integer was selected.
  template <Statistic kStatistic>
  static HWY_INLINE hn::Vec<D> finish(State state, const Arguments& arguments) {
    if constexpr (kStatistic == Statistic::some) {
      return hn::IfThenZeroElse(state[0] > state[1], hn::Set(D(), 1));
    }
    constexpr int kSide = kStatistic == Statistic::least ? 0 : 1;
    const auto constants = ExtremeConstants::of(arguments);
    const Grading<Key> grading(arguments);
    const auto ceiling = hn::Set(D(), static_cast<Key>(constants.ceiling));
    if (constants.has_initial != 0) {
      state = merge(state, grading.grades(hn::Set(D(), static_cast<Key>(constants.initial))));
    }
    if constexpr (sizeof(Key) > 1) {
      if (constants.is_float != 0) {
        const State keys = grading.keys(state);
        const auto is_nan = hn::Or(keys[kSide] > ceiling, keys[kSide] < hn::Not(ceiling));
        const auto quiet_nan = hn::Or(ceiling, hn::ShiftRight<1>(ceiling));
        const auto is_empty = keys[0] > keys[1];
        return hn::IfThenElse(hn::Or(is_nan, is_empty), quiet_nan, grading.flip(keys[kSide]));
      }
    }
    state[kSide] = hn::Min(state[kSide], grading.grades(ceiling)[kSide]);
    return grading.keys(state)[kSide];
  }
};

template <class Key, class Selection>
struct Extremes : KernelDefaults {
  using Algebra = GradeRange<Key>;
  using In = Reads<Key, Selection>;
  using Lane = Key;
  static constexpr int kContexts = 0, kSums = 2, kWorkPlanes = 2;
  // Nothing is rounded, so these only bound the size of a tile's lists of offsets.
  static constexpr int64_t kMaxTerms = 256 * kKiB / sizeof(Key);
  static constexpr int64_t kMaxChain = 1 << 12;

  explicit Extremes(const Arguments& arguments) : grading(arguments) {}

  template <class D>
  static HWY_INLINE auto identity(D d) {
    return Algebra::identity(d);
  }
  template <class V>
  static HWY_INLINE Pack<V, 2> combine(const Pack<V, 2>& a, const Pack<V, 2>& b) {
    return Algebra::merge(a, b);
  }
  template <class V, class Pick>
  HWY_INLINE void step(Pack<V, 2>& range, const Pack<V, 0>& /*context*/, const Pick& pick,
                       V bits) const {
    const Pack<V, 2> wider = combine(range, grading.grades(bits));
    range = {pick.or_else(wider[0], range[0]), pick.or_else(wider[1], range[1])};
  }

  static void scan(Tile& tile, Planes work) { tile.fold(kFold<Extremes>, work, work); }
  static HWY_INLINE typename Algebra::State close(Planes work, int64_t lane, int64_t /*terms*/) {
    return load_pack<2>(Full<Key>(), work, lane);
  }

  Grading<Key> grading;
};

template <class Selection>
const Kernel* extremes_of(DType x) {
  if (size_of(x) == 1) return &kKernel<Extremes<std::int8_t, Selection>>;
  if (size_of(x) == 2) return &kKernel<Extremes<std::int16_t, Selection>>;
  if (size_of(x) == 4) return &kKernel<Extremes<std::int32_t, Selection>>;
  return &kKernel<Extremes<std::int64_t, Selection>>;
}

}  // namespace

std::uint64_t element_bits(const Bound& value, DType dtype) {
  const DefaultFloatEnvironment environment;
  if (!core::is_float(dtype)) {
    return static_cast<std::uint64_t>(core::integer_toward(core::Toward::below, value));
  }
  const double real = core::nearest_double(value);
  std::uint64_t bits = 0;
  converter(dtype, DType::float64)(reinterpret_cast<std::byte*>(&bits),
                                   reinterpret_cast<const std::byte*>(&real), 1);
  return bits;
}

Choice extremes(const Signature& signature) {
  const DType x = signature.x();
  const std::uint64_t sign = std::uint64_t{1} << (8 * size_of(x) - 1);
  ExtremeConstants constants{};
  if (core::is_float(x)) {
    const std::uint64_t nans_of_one_sign = sign - 1 - infinity_bits(x);
    constants.is_float = 1;
    constants.shift = signature.row().skips_nan ? -nans_of_one_sign : nans_of_one_sign;
    constants.ceiling = infinity_bits(x);
  } else {
    constants.shift = core::is_signed_integer(x) ? 0 : sign;
    constants.ceiling = x == DType::boolean ? 1 : (sign - 1) | constants.shift;
  }
  if (const auto& initial = signature.scalars.initial) {
    constants.has_initial = 1;
    constants.initial = element_bits(*initial, x);
  }
  return {signature.has(Role::where) ? extremes_of<SelectMasked>(x) : extremes_of<SelectAll>(x),
          Arguments::of(signature, constants)};
}

AXISFOLD_TARGET_END
