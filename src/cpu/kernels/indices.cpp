// argmin and argmax, with and without NaN. As in extremes.cpp, an element becomes a signed integer,
// its grade. Here the wanted extreme always has the least grade, and elements that tie have the
// same: both zeros, all NaNs, and all true bytes. Each term's position is read as a second input,
// so the first in index order wins, in whatever order the loops go through memory.

#include <cstdint>
#include <limits>
#include <type_traits>

#include "cpu/bit_range.hpp"
#include "cpu/kernels/assemble.hpp"
#include "cpu/kernels/failures.hpp"
#include "cpu/kernels/positions.hpp"

AXISFOLD_TARGET_BEGIN
namespace {

/// What the kernel needs to know of the dtype and of the call. The numbers are bits of a lane.
struct IndexConstants {
  std::uint64_t shift;
  std::int64_t floor;    ///< Lower grades are raised to it.
  std::int64_t ceiling;  ///< Higher grades are true bytes, which are lowered, or NaNs to skip.
  bool is_float;
  bool is_bool;
  bool seeks_greatest;
};

/// Whether `a` comes before `b`. Each is a grade and a position, and the position breaks ties.
template <class V>
HWY_INLINE auto comes_before(const Pack<V, 2>& a, const Pack<V, 2>& b) {
  return hn::Or(a[0] < b[0], hn::And(a[0] == b[0], a[1] < b[1]));
}

template <class V>
HWY_INLINE Pack<V, 2> earlier(const Pack<V, 2>& a, const Pack<V, 2>& b) {
  const auto takes_b = comes_before(b, a);
  return {hn::Min(a[0], b[0]), hn::IfThenElse(takes_b, b[1], a[1])};
}

/// The least grade, and the least index that has it.
struct FirstLeast {
  using Lane = std::int64_t;
  using D = Full<Lane>;
  using Fields = std::tuple<Lane, Lane>;
  using State = Pack<hn::Vec<D>, 2>;
  static constexpr std::array kLoneStatistics{Statistic::index};
  static constexpr std::array kStatistics{Statistic::index, Statistic::some};
  static constexpr Lane kNone = kNoIndex;

  static HWY_INLINE State identity() { return {hn::Set(D(), kNone), hn::Set(D(), kNone)}; }
  static HWY_INLINE State merge(const State& a, const State& b) { return earlier(a, b); }
  /// No grade is lower, so only an earlier term could take its place.
  static HWY_INLINE auto settled(const State& state, const Arguments& arguments) {
    return state[0] == hn::Set(D(), arguments.own_as<IndexConstants>().floor);
  }

  /// `some` is whether there is an index. Without one, the index is `kNone`.
  template <Statistic kStatistic>
  static HWY_INLINE hn::Vec<D> finish(const State& state, const Arguments& arguments) {
    const auto is_nan = state[0] > hn::Set(D(), arguments.own_as<IndexConstants>().ceiling);
    const auto index = hn::IfThenElse(is_nan, hn::Set(D(), kNone), state[1]);
    if constexpr (kStatistic == Statistic::index) return index;
    return hn::IfThenZeroElse(index == hn::Set(D(), kNone), hn::Set(D(), 1));
  }
};

/// For floats whose positions ascend, in a third of the operations: an element counts only if it is
/// below the least so far. That passes over NaN, and finds nothing among infinities alone.
/// Sums: the least, with its sign flipped if the greatest is sought; its position; and all ones if
/// any element is NaN. The lanes hold the bits of floats, which are only compared: Intel's
/// processors take over 100 cycles to multiply a subnormal.
template <class Bits>
struct FirstInOrder {
  using In = Reads<Bits, SelectAll, Bits>;
  using Lane = Bits;
  static constexpr int kContexts = 0, kSums = 3;
  static constexpr bool kIsCommon = true;

  explicit FirstInOrder(const Arguments& arguments)
      : sign(arguments.own_as<IndexConstants>().seeks_greatest ? std::numeric_limits<Lane>::min()
                                                               : 0) {}

  template <class V>
  static HWY_INLINE auto as_floats(V bits) {
    return hn::BitCast(hn::RebindToFloat<hn::DFromV<V>>(), bits);
  }
  template <class D>
  static HWY_INLINE Pack<hn::Vec<D>, 3> identity(D d) {
    return {hn::BitCast(d, hn::Inf(hn::RebindToFloat<D>())),
            hn::Set(d, std::numeric_limits<Lane>::max()), hn::Zero(d)};
  }
  template <class V>
  static HWY_INLINE Pack<V, 3> combine(const Pack<V, 3>& a, const Pack<V, 3>& b) {
    const hn::DFromV<V> d;
    const auto ties = hn::RebindMask(d, as_floats(a[0]) == as_floats(b[0]));
    const auto takes_b =
        hn::Or(hn::RebindMask(d, as_floats(b[0]) < as_floats(a[0])), hn::And(ties, b[1] < a[1]));
    return {hn::BitCast(d, hn::Min(as_floats(a[0]), as_floats(b[0]))),
            hn::IfThenElse(takes_b, b[1], a[1]), hn::Or(a[2], b[2])};
  }
  template <class V>
  HWY_INLINE void step(Pack<V, 3>& sums, const Pack<V, 0>& /*context*/, PickAll /*pick*/, V bits,
                       V position) const {
    const hn::DFromV<V> d;
    const auto value = as_floats(hn::Xor(bits, hn::Set(d, sign)));
    const auto least = as_floats(sums[0]);
    // On x86, the minimum is the second operand where the first is NaN, and waits for no mask.
    const auto next =
        HWY_ARCH_X86 ? hn::Min(value, least) : hn::IfThenElse(value < least, value, least);
    sums = {hn::BitCast(d, next),
            hn::IfThenElse(hn::RebindMask(d, value < least), position, sums[1]),
            hn::Or(sums[2], hn::VecFromMask(d, hn::RebindMask(d, hn::IsNaN(value))))};
  }

  Lane sign;
};

/// Whether any bool is the one that is sought, in an eighth of the operations that tell where.
struct AnySought : FailureFold {
  using In = Reads<std::int8_t>;
  using Lane = std::int8_t;
  [[maybe_unused]] static constexpr bool kIsCommon = false;

  explicit AnySought(const Arguments& arguments)
      : seeks_true(arguments.own_as<IndexConstants>().seeks_greatest ? -1 : 0) {}

  template <class V>
  HWY_INLINE void step(Pack<V, 1>& found, const Pack<V, 0>& /*context*/, PickAll /*pick*/,
                       V x) const {
    const hn::DFromV<V> d;
    const V is_false = hn::VecFromMask(d, x == hn::Zero(d));
    found[0] = hn::Or(found[0], hn::Xor(is_false, hn::Set(d, seeks_true)));
  }

  Lane seeks_true;
};

/// Bytes are widened, so that a lane can hold a position.
template <class Source>
using GradeOf = std::conditional_t<sizeof(Source) == 1, std::int16_t, Source>;

template <class Source, class Selection>
struct Indices : KernelDefaults {
  using Algebra = FirstLeast;
  using Lane = GradeOf<Source>;
  using In = Reads<Source, Selection, Lane>;
  /// `FirstInOrder` and `AnySought` borrow `kIndex`, which is written last.
  enum Plane : int { kGrade, kPosition, kIndex, kWorkPlanes };
  static constexpr int kContexts = 0, kSums = 2;
  static constexpr Role kSecondRole = Role::position;
  /// Short rows of float32 come here if they hold a NaN, or are reversed.
  static constexpr bool kIsCommon = sizeof(Source) == 4 && !In::kSkips;
  // These bound the table of positions, which is made for each call and should stay in cache.
  static constexpr int64_t kMaxTerms = 32 * kKiB / sizeof(Lane);
  static constexpr int64_t kMaxChain = 1 << 10;
  static constexpr Lane kLast = std::numeric_limits<Lane>::max();

  explicit Indices(const Arguments& arguments) : Indices(arguments.own_as<IndexConstants>()) {}
  explicit Indices(const IndexConstants& constants)
      : signed_bits(constants.is_float ? -1 : 0),
        magnitude_bits(constants.is_float ? kLast : -1),
        direction(constants.seeks_greatest ? -1 : 0),
        shift(static_cast<Lane>(constants.shift)),
        floor(static_cast<Lane>(constants.floor)),
        ceiling(static_cast<Lane>(constants.ceiling)) {}

  template <class V>
  [[nodiscard]] HWY_INLINE V grade_of(V bits) const {
    const hn::DFromV<V> d;
    // All ones where the magnitude is to be negated.
    const V negate = hn::Xor(hn::And(hn::BroadcastSignBit(bits), hn::Set(d, signed_bits)),
                             hn::Set(d, direction));
    const V key = hn::Xor(hn::And(bits, hn::Set(d, magnitude_bits)), negate) - negate;
    const V grade = hn::Max(key + hn::Set(d, shift), hn::Set(d, floor));
    return sizeof(Source) == 1 ? hn::Min(grade, hn::Set(d, ceiling)) : grade;
  }

  template <class D>
  static HWY_INLINE Pack<hn::Vec<D>, 2> identity(D d) {
    return {hn::Set(d, kLast), hn::Set(d, kLast)};
  }
  template <class V>
  static HWY_INLINE Pack<V, 2> combine(const Pack<V, 2>& a, const Pack<V, 2>& b) {
    return earlier(a, b);
  }
  template <class V, class Pick>
  HWY_INLINE void step(Pack<V, 2>& first, const Pack<V, 0>& /*context*/, const Pick& pick, V bits,
                       V position) const {
    const V last = hn::Set(hn::DFromV<V>(), kLast);
    first = earlier(first, {pick.or_else(grade_of(bits), last), pick.or_else(position, last)});
  }

  /// Tries `FirstInOrder`, and returns whether it has left every output's grade and position.
  static bool finds_in_order(Tile& tile, Planes work) {
    if constexpr (In::kSkips || sizeof(Source) < 4) {
      return false;
    } else {
      const auto constants = tile.arguments().own_as<IndexConstants>();
      if (!constants.is_float || !tile.positions().ascend) return false;
      tile.fold(kFold<FirstInOrder<Source>>, work, work);
      const Indices grading(constants);
      const Full<Lane> d;
      const bool skips_nan = tile.arguments().skips_nan;
      return holds_for_all(d, tile.outputs(), [&](int64_t i) HWY_ATTR {
        const auto sums = load_pack<3>(d, work, i);
        const auto sign = hn::Set(d, grading.direction & std::numeric_limits<Lane>::min());
        store_plane(grading.grade_of(hn::Xor(sums[0], sign)), d, work, kGrade, i);
        const auto is_found = sums[1] < hn::Set(d, kLast);
        return skips_nan ? is_found : hn::And(is_found, sums[2] == hn::Zero(d));
      });
    }
  }

  /// Like `finds_in_order`, for a tile of bools with none that is sought, as are most tiles of a
  /// long search. All its elements tie, so position 0 wins.
  static bool finds_none_sought(Tile& tile, Planes work) {
    if constexpr (In::kSkips || sizeof(Source) > 1) {
      return false;
    } else {
      const auto constants = tile.arguments().own_as<IndexConstants>();
      if (!constants.is_bool || tile.is_lone()) return false;
      tile.fold(kFold<AnySought>, work, work.from(kIndex));
      const Full<Lane> d;
      return holds_for_all(d, tile.outputs(), [&](int64_t i) HWY_ATTR {
        store_pack<2>({hn::Set(d, static_cast<Lane>(constants.floor + 1)), hn::Zero(d)}, d, work,
                      i);
        return load_as<std::int8_t>(d, work.at(kIndex) + i) == hn::Zero(d);
      });
    }
  }

  /// Like `finds_in_order`, where every output has a bool that is sought among its first few terms.
  static bool finds_in_head(Tile& tile, Planes work) {
    // On a tile of 1,000 terms, a look that fails adds a fifth to the time.
    constexpr int64_t kMinTerms = 512;
    const auto constants = tile.arguments().own_as<IndexConstants>();
    if (sizeof(Source) > 1 || !constants.is_bool || tile.terms() < kMinTerms) return false;
    const TilePositions positions = tile.positions();
    if (!positions.ascend || positions.first > 0 || !tile.fold_head(kFold<Indices>, work, work)) {
      return false;
    }
    const Full<Lane> d;
    return holds_for_all(d, tile.outputs(), [&](int64_t i) HWY_ATTR {
      return load_plane(d, work, kGrade, i) == hn::Set(d, static_cast<Lane>(constants.floor));
    });
  }

  static void scan(Tile& tile, Planes work) {
    if (!finds_in_order(tile, work) && !finds_in_head(tile, work) &&
        !finds_none_sought(tile, work)) {
      tile.fold(kFold<Indices>, work, work);
    }
    write_indices(tile.positions(), work.at<Lane>(kPosition), work.at<int64_t>(kIndex),
                  tile.outputs());
  }
  static HWY_INLINE Algebra::State close(Planes work, int64_t lane, int64_t /*terms*/) {
    const Algebra::D d;
    const std::byte* grades = work.at(kGrade) + lane * sizeof(Lane);
    const auto index = load_plane(d, work, kIndex, lane);
    if constexpr (sizeof(Lane) == 2) {
      return {hn::PromoteTo(d, load_as<Lane>(hn::Rebind<std::int32_t, Algebra::D>(), grades)),
              index};
    } else {
      return {load_as<Lane>(d, grades), index};
    }
  }

  Lane signed_bits;
  Lane magnitude_bits;
  Lane direction;
  Lane shift;
  Lane floor;
  Lane ceiling;
};

template <class Selection>
const Kernel* indices_of(DType x) {
  if (size_of(x) == 1) return &kKernel<Indices<std::int8_t, Selection>>;
  if (size_of(x) == 2) return &kKernel<Indices<std::int16_t, Selection>>;
  if (size_of(x) == 4) return &kKernel<Indices<std::int32_t, Selection>>;
  return &kKernel<Indices<std::int64_t, Selection>>;
}

IndexConstants index_constants(DType x, bool skips_nan, bool seeks_greatest) {
  const std::uint64_t sign = std::uint64_t{1} << (8 * std::max<int64_t>(size_of(x), 2) - 1);
  const auto widened = [sign](std::uint64_t grade) {
    return static_cast<std::int64_t>(((grade & (2 * sign - 1)) ^ sign) - sign);
  };
  IndexConstants constants{.shift = 0,
                           .floor = widened(sign),
                           .ceiling = widened(sign - 1),
                           .is_float = core::is_float(x),
                           .is_bool = x == DType::boolean,
                           .seeks_greatest = seeks_greatest};
  if (!core::is_float(x)) {
    // The least integer has no negative, but -1 - x is in range for all.
    constants.shift = (core::is_signed_integer(x) ? 0 : sign) - (seeks_greatest ? 1 : 0);
    if (x == DType::int8) constants.floor = INT8_MIN;
    if (x == DType::boolean && seeks_greatest) constants.floor = widened(constants.shift - 1);
    if (x == DType::boolean && !seeks_greatest) constants.ceiling = widened(constants.shift + 1);
  } else if (const std::uint64_t infinity = infinity_bits(x); skips_nan) {
    // The wanted infinity gets the least grade, so every NaN lies or wraps above the ceiling.
    constants.shift = sign + infinity;
    constants.ceiling = widened(constants.shift + infinity);
  } else {
    // The other infinity gets the greatest grade, so all NaNs are raised to the floor, and win.
    constants.shift = sign - 1 - infinity;
    constants.floor = widened(constants.shift - infinity - 1);
  }
  return constants;
}

Choice first_extreme(const Signature& signature, bool seeks_greatest) {
  const DType x = signature.x();
  return {signature.has(Role::where) ? indices_of<SelectMasked>(x) : indices_of<SelectAll>(x),
          Arguments::of(signature, index_constants(x, signature.row().skips_nan, seeks_greatest))};
}

}  // namespace

Choice first_least(const Signature& signature) { return first_extreme(signature, false); }

Choice first_greatest(const Signature& signature) { return first_extreme(signature, true); }

AXISFOLD_TARGET_END
