// min and max. Every element is compared as a signed integer, its key, so one kernel for each
// element size serves all integers and one all floats. The state holds both extremes, because a
// NaN may lie beyond either.

#include <cstdint>
#include <limits>
#include <type_traits>

#include "cpu/bit_range.hpp"
#include "cpu/float_environment.hpp"
#include "cpu/kernels/assemble.hpp"
#include "cpu/simd/order.hpp"

AXISFOLD_TARGET_BEGIN
namespace {

/// What the kernel needs to know of the dtype and of the call, as bits of an element.
struct ExtremeConstants {
  std::uint64_t sign_flip;  ///< Integers: turns an unsigned one into its key.
  std::uint64_t ceiling;    ///< Floats: infinity. Integers: the largest result, 1 for a bool.
  std::uint64_t initial;
  bool has_initial;
};

/// The least key and the greatest. With no terms, the first is above the second.
template <class Key, bool kIsFloat>
struct KeyRange {
  using Lane = Key;
  using D = Full<Lane>;
  using Fields = std::tuple<Key, Key>;
  using State = Pack<hn::Vec<D>, 2>;
  static constexpr std::array kStatistics{Statistic::least, Statistic::greatest};

  /// From bits to keys, or back.
  template <class V>
  static HWY_INLINE V flip(V value, Key sign_flip) {
    if constexpr (kIsFloat) {
      return float_key(value);
    } else {
      return hn::Xor(value, hn::Set(hn::DFromV<V>(), sign_flip));
    }
  }

  template <class Tag = D>
  static HWY_INLINE Pack<hn::Vec<Tag>, 2> identity(Tag d = {}) {
    return {hn::Set(d, std::numeric_limits<Key>::max()),
            hn::Set(d, std::numeric_limits<Key>::min())};
  }
  template <class V>
  static HWY_INLINE Pack<V, 2> merge(const Pack<V, 2>& a, const Pack<V, 2>& b) {
    return {hn::Min(a[0], b[0]), hn::Max(a[1], b[1])};
  }

  template <Statistic kStatistic>
  static HWY_INLINE hn::Vec<D> finish(State state, const Arguments& arguments) {
    const auto constants = arguments.own_as<ExtremeConstants>();
    const auto sign_flip = static_cast<Key>(constants.sign_flip);
    const auto key_of = [&](std::uint64_t bits) HWY_ATTR {
      return flip(hn::Set(D(), static_cast<Key>(bits)), sign_flip);
    };
    if (constants.has_initial) {
      state = merge(state, {key_of(constants.initial), key_of(constants.initial)});
    }
    const auto key = state[kStatistic == Statistic::least ? 0 : 1];
    const auto ceiling = key_of(constants.ceiling);
    if constexpr (kIsFloat) {
      const auto holds_nan = hn::Or(state[1] > ceiling, state[0] < hn::Not(ceiling));
      const auto quiet_nan = hn::Or(ceiling, hn::ShiftRight<1>(ceiling));
      const auto is_empty = state[0] > state[1];
      return hn::IfThenElse(hn::Or(holds_nan, is_empty), quiet_nan, flip(key, sign_flip));
    } else {
      return flip(hn::Min(key, ceiling), sign_flip);
    }
  }
};

template <class Key, bool kIsFloat, class Selection>
struct FindKeyRange {
  using Range = KeyRange<Key, kIsFloat>;
  using In = Reads<Key, Selection>;
  using Lane = Key;
  static constexpr int kContexts = 0, kSums = 2;

  explicit FindKeyRange(const Arguments& arguments)
      : sign_flip(static_cast<Key>(arguments.own_as<ExtremeConstants>().sign_flip)) {}

  template <class D>
  static HWY_INLINE auto identity(D d) {
    return Range::identity(d);
  }
  template <class V>
  static HWY_INLINE Pack<V, 2> combine(const Pack<V, 2>& a, const Pack<V, 2>& b) {
    return Range::merge(a, b);
  }
  template <class V, class Pick>
  HWY_INLINE void step(Pack<V, 2>& range, const Pack<V, 0>& /*context*/, const Pick& pick,
                       V bits) const {
    const V key = Range::flip(bits, sign_flip);
    const Pack<V, 2> nothing = identity(hn::DFromV<V>());
    range = combine(range, {pick.or_else(key, nothing[0]), pick.or_else(key, nothing[1])});
  }

  Key sign_flip;
};

template <class Key, bool kIsFloat, class Selection>
struct Extremes : KernelDefaults {
  using Algebra = KeyRange<Key, kIsFloat>;
  using In = Reads<Key, Selection>;
  using Lane = Key;
  static constexpr int kWorkPlanes = 2;
  // Nothing is rounded, so these only bound the size of a tile's lists of offsets.
  static constexpr int64_t kMaxTerms = 256 * kKiB / sizeof(Key);
  static constexpr int64_t kMaxChain = 1 << 12;

  static void scan(Tile& tile, Planes work) {
    tile.fold(kFold<FindKeyRange<Key, kIsFloat, Selection>>, work, work);
  }
  static HWY_INLINE typename Algebra::State close(Planes work, int64_t lane, int64_t /*terms*/) {
    return load_pack<2>(Full<Key>(), work, lane);
  }
};

template <class Key, class Selection>
const Kernel* extremes_of_size(DType x) {
  if constexpr (sizeof(Key) > 1) {
    if (core::is_float(x)) return &kKernel<Extremes<Key, true, Selection>>;
  }
  return &kKernel<Extremes<Key, false, Selection>>;
}

template <class Selection>
const Kernel* extremes_of(DType x) {
  if (size_of(x) == 1) return extremes_of_size<std::int8_t, Selection>(x);
  if (size_of(x) == 2) return extremes_of_size<std::int16_t, Selection>(x);
  if (size_of(x) == 4) return extremes_of_size<std::int32_t, Selection>(x);
  return extremes_of_size<std::int64_t, Selection>(x);
}

/// An integer is known to fit the dtype.
std::uint64_t element_bits(const Bound& value, DType dtype) {
  const DefaultFloatEnvironment environment;
  const auto exact = std::visit([](auto v) { return static_cast<long double>(v); }, value.value());
  if (!core::is_float(dtype)) {
    return exact < 0 ? static_cast<std::int64_t>(exact) : static_cast<std::uint64_t>(exact);
  }
  const auto real = static_cast<double>(exact);
  std::uint64_t bits = 0;
  converter(dtype, DType::float64)(reinterpret_cast<std::byte*>(&bits),
                                   reinterpret_cast<const std::byte*>(&real), 1);
  return bits;
}

}  // namespace

Choice extremes(const Signature& signature) {
  const DType x = signature.x();
  const std::uint64_t sign = std::uint64_t{1} << (8 * size_of(x) - 1);
  ExtremeConstants constants{};
  if (core::is_float(x)) {
    constants.ceiling = infinity_bits(x);
  } else {
    constants.sign_flip = core::is_signed_integer(x) ? 0 : sign;
    constants.ceiling = x == DType::boolean ? 1 : (sign - 1) | constants.sign_flip;
  }
  if (const auto& initial = signature.scalars.initial) {
    constants.has_initial = true;
    constants.initial = element_bits(*initial, x);
  }
  return {signature.has(Role::where) ? extremes_of<SelectMasked>(x) : extremes_of<SelectAll>(x),
          Arguments::of(signature, constants)};
}

AXISFOLD_TARGET_END
