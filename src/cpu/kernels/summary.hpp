#pragma once

// What turns a kernel of the variance into one of `describe`: the extremes, found in the same pass.

#include <cstdint>
#include <limits>
#include <type_traits>

#include "cpu/kernels/spread.hpp"
#include "cpu/simd/order.hpp"

AXISFOLD_TARGET_BEGIN

struct SummaryConstants {
  bool has_signed_zeros;
};

/// The type in which a fold's lanes compare. 64-bit integers keep their bits in a double's lane.
template <class F, class Source = typename F::In::Source>
using ComparedAs = std::conditional_t<sizeof(Source) == 8, Source, typename F::Lane>;

/// The fold `F` with two more sums: the least selected element and the greatest. None is NaN.
template <class F>
struct WithExtremes {
  using In = typename F::In;
  using Lane = typename F::Lane;
  using Value = ComparedAs<F>;
  static constexpr bool kIsCommon = In::kInputs == 1;
  static constexpr int kContexts = F::kContexts, kLeast = F::kSums, kGreatest = kLeast + 1,
                       kSums = kGreatest + 1;

  template <class D>
  static HWY_INLINE Pack<hn::Vec<D>, kSums> identity(D d) {
    using Limits = std::numeric_limits<Value>;
    const hn::Rebind<Value, D> values;
    return joined(
        identity_of<F>(d),
        hn::BitCast(d, hn::Set(values, Limits::has_infinity ? Limits::infinity() : Limits::max())),
        hn::BitCast(d,
                    hn::Set(values, Limits::has_infinity ? -Limits::infinity() : Limits::min())));
  }
  template <class V>
  static HWY_INLINE Pack<V, kSums> combine(const Pack<V, kSums>& a, const Pack<V, kSums>& b) {
    return joined(F::combine(leading<F::kSums>(a), leading<F::kSums>(b)),
                  lesser(a[kLeast], b[kLeast]), greater(a[kGreatest], b[kGreatest]));
  }
  template <class V, class Pick>
  static HWY_INLINE void step(Pack<V, kSums>& sums, const Pack<V, kContexts>& context,
                              const Pick& pick, V x) {
    auto own = leading<F::kSums>(sums);
    F::step(own, context, pick, x);
    const V least = lesser(x, sums[kLeast]);
    const V greatest = greater(x, sums[kGreatest]);
    // Given a NaN, x86 returns the second operand.
    if constexpr (HWY_ARCH_X86 && std::is_same_v<typename In::Selection, SelectNumbers>) {
      sums = joined(own, least, greatest);
    } else {
      sums =
          joined(own, pick.or_else(least, sums[kLeast]), pick.or_else(greatest, sums[kGreatest]));
    }
  }
  /// Four rows' sums outnumber AVX2's registers, so each extreme is updated once for a batch.
  template <class V>
    requires(HWY_TARGET == HWY_AVX2)
  static HWY_INLINE void step_batch(Pack<V, kSums>& sums, const Pack<V, kContexts>& context,
                                    const Batch<V>& x) {
    auto own = leading<F::kSums>(sums);
    V least = x[0];
    V greatest = x[0];
    F::step(own, context, PickAll(), x[0]);
    for (int i = 1; i < kBatch; ++i) {
      F::step(own, context, PickAll(), x[i]);
      least = lesser(x[i], least);
      greatest = greater(x[i], greatest);
    }
    sums = joined(own, lesser(least, sums[kLeast]), greater(greatest, sums[kGreatest]));
  }

 private:
  template <class V>
  static HWY_INLINE auto value_of(V lane) {
    return hn::BitCast(hn::Rebind<Value, hn::DFromV<V>>(), lane);
  }
  template <class V>
  static HWY_INLINE V lesser(V a, V b) {
    return hn::BitCast(hn::DFromV<V>(), hn::Min(value_of(a), value_of(b)));
  }
  template <class V>
  static HWY_INLINE V greater(V a, V b) {
    return hn::BitCast(hn::DFromV<V>(), hn::Max(value_of(a), value_of(b)));
  }
};

template <bool kDescribes, class F>
using WithExtremesIf = std::conditional_t<kDescribes, WithExtremes<F>, F>;

/// The least element is negative if any is, and the greatest if all are. Comparisons cannot tell
/// that of zeros. Sums: the bits that any selected element has, and those that all have.
template <class Input>
struct Signs {
  using In = Input;
  // A mask is staged for the kernel's lanes, so only x on its own can be read in narrower ones.
  using Lane = std::conditional_t<In::kInputs == 1, typename In::Source, double>;
  static constexpr int kContexts = 0, kSums = 2;
  static constexpr bool kIsCommon = false;

  template <class D>
  static HWY_INLINE Pack<hn::Vec<D>, 2> identity(D d) {
    return {hn::Zero(d), hn::SignBit(d)};
  }
  template <class V>
  static HWY_INLINE Pack<V, 2> combine(const Pack<V, 2>& a, const Pack<V, 2>& b) {
    return {hn::Or(a[0], b[0]), hn::And(a[1], b[1])};
  }
  template <class V, class Pick>
  static HWY_INLINE void step(Pack<V, 2>& signs, const Pack<V, 0>& /*context*/, const Pick& pick,
                              V x) {
    signs = combine(signs, {pick.or_zero(x), pick.or_else(x, signs[1])});
  }
};

/// `Spread`, and the keys of both extremes: signed integers that are in the order of the `Value`s.
template <class Value>
struct Summary {
  using Lane = double;
  using Element = Value;
  enum Field : int { kLeast = Spread::kUnit + 1, kGreatest };
  using Fields = decltype(std::tuple_cat(Spread::Fields(), std::tuple<int64_t, int64_t>()));
  using State = Pack<Real, kGreatest + 1>;
  using Keys = Full<std::int64_t>;
  static constexpr bool kCounts = true;
  static constexpr std::array kLoneStatistics{Statistic::count, Statistic::mean,
                                              Statistic::deviation, Statistic::least,
                                              Statistic::greatest};
  static constexpr std::array kStatistics{Statistic::count,     Statistic::mean,
                                          Statistic::deviation, Statistic::least,
                                          Statistic::greatest,  Statistic::some};

  /// From values to keys, or back.
  static HWY_INLINE Real flip(Real lane) {
    if constexpr (std::is_floating_point_v<Value>) {
      return hn::BitCast(Doubles(), float_key(keys(lane)));
    }
    return std::is_signed_v<Value> ? lane : hn::Xor(lane, hn::SignBit(Doubles()));
  }

  static HWY_INLINE State identity() {
    return joined(Spread::identity(), lanes(hn::Set(Keys(), hwy::LimitsMax<int64_t>())),
                  lanes(hn::Set(Keys(), hwy::LimitsMin<int64_t>())));
  }
  static HWY_INLINE State merge(const State& a, const State& b) {
    return joined(Spread::merge(leading<kLeast>(a), leading<kLeast>(b)),
                  lanes(hn::Min(keys(a[kLeast]), keys(b[kLeast]))),
                  lanes(hn::Max(keys(a[kGreatest]), keys(b[kGreatest]))));
  }

  template <Statistic kStatistic>
  static HWY_INLINE Real finish(const State& s, const Arguments& arguments) {
    const auto has_terms = s[Spread::kCount] > real(0);
    if constexpr (kStatistic == Statistic::some) {
      return hn::IfThenElseZero(has_terms, lanes(hn::Set(Keys(), 1)));
    } else if constexpr (core::type_of(kStatistic) == core::ResultType::element) {
      const Real extreme = flip(s[kStatistic == Statistic::least ? kLeast : kGreatest]);
      return hn::IfThenElse(has_terms, extreme, hn::NaN(Doubles()));
    } else {
      return Spread::finish<kStatistic>(leading<kLeast>(s), arguments);
    }
  }

 private:
  static HWY_INLINE hn::Vec<Keys> keys(Real lane) { return hn::BitCast(Keys(), lane); }
  static HWY_INLINE Real lanes(hn::Vec<Keys> key) { return hn::BitCast(Doubles(), key); }
};

/// `K` leaves the extremes in the two planes after its own.
template <class K>
struct Described : K {
  using Source = typename K::In::Source;
  static constexpr bool kIsLongInteger = std::is_integral_v<Source> && sizeof(Source) == 8;
  using Algebra = Summary<std::conditional_t<kIsLongInteger, Source, double>>;
  static constexpr int kExtremes = K::kWorkPlanes, kSigns = kExtremes + 2, kWorkPlanes = kSigns + 2;
  static constexpr bool kFinishesLoneTiles = !kIsLongInteger;

  static void scan(Tile& tile, Planes work) {
    K::scan(tile, work);
    if constexpr (std::is_floating_point_v<Source>) {
      if (tile.arguments().own_as<SummaryConstants>().has_signed_zeros) sign_zeros(tile, work);
    }
  }

  static void sign_zeros(Tile& tile, Planes work) {
    const Doubles d;
    const int64_t outputs = tile.outputs();
    const bool has_no_zero = holds_for_all(d, outputs, [&](int64_t i) HWY_ATTR {
      const auto extremes = load_pack<2>(d, work.from(kExtremes), i);
      return hn::Not(hn::Or(extremes[0] == real(0), extremes[1] == real(0)));
    });
    if (has_no_zero) return;
    using Pass = Signs<typename K::In>;
    tile.fold(kFold<Pass>, work, work.from(kSigns));
    for (int64_t i = 0; i < outputs; i += kLanes<Doubles>) {
      const auto found = load_pack<2>(d, work.from(kExtremes), i);
      store_pack<2>({hn::CopySign(found[0], widened<typename Pass::Lane>(work, kSigns, i)),
                     hn::CopySign(found[1], widened<typename Pass::Lane>(work, kSigns + 1, i))},
                    d, work.from(kExtremes), i);
    }
  }

  /// Lanes of a plane as doubles. The conversion keeps the sign of any bits, even those of a NaN.
  template <class Lane>
  static HWY_INLINE Real widened(Planes work, int plane, int64_t lane) {
    const auto value = load_plane(hn::Rebind<Lane, Doubles>(), work, plane, lane);
    if constexpr (std::is_same_v<Lane, double>) {
      return value;
    } else {
      return hn::PromoteTo(Doubles(), value);
    }
  }

  static HWY_INLINE typename Algebra::State close(Planes work, int64_t lane, int64_t terms) {
    const auto key = [&](int plane) HWY_ATTR {
      return Algebra::flip(widened<typename K::Lane>(work, plane, lane));
    };
    return joined(K::close(work, lane, terms), key(kExtremes), key(kExtremes + 1));
  }
};

AXISFOLD_TARGET_END
