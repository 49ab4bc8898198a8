// The first and the last term. Its position is its grade, so the loops may meet terms in any order.

#include <cstdint>
#include <type_traits>

#include "cpu/accumulators/assemble.hpp"
#include "cpu/accumulators/best.hpp"
#include "cpu/kernels/positions.hpp"

AXISFOLD_TARGET_BEGIN
namespace accumulators {
namespace {

/// The finishers of a `Best` that has the term's bits as its place.
template <class Result>
struct End : Best {
  using Element = Result;
  static constexpr std::array kStatistics{Statistic::first, Statistic::last, Statistic::some};

  template <Statistic kStatistic>
  static HWY_INLINE Real finish(const State& s, const Arguments& arguments) {
    const Doubles d;
    const auto is_short = hn::Or(hn::RebindMask(d, as_words(s[kGrade]) == as_words(real(0))),
                                 s[kCount] < real(arguments.min_count));
    if constexpr (kStatistic == Statistic::some) return as_truth(hn::Not(is_short));
    const Real fill =
        std::is_integral_v<Result> ? with_bits(d, arguments.own_as<std::uint64_t>()) : hn::NaN(d);
    return hn::IfThenElse(is_short, fill, s[kPlace]);
  }
};

/// The count and the latest float that a prefix has met. It needs no positions, so a fill is quick.
struct LatestState {
  using Lane = double;
  using Fields = std::tuple<double, double>;
  using State = Pack<Real, 2>;
  static constexpr bool kCounts = true;
  static constexpr std::array kStatistics{Statistic::count};

  static HWY_INLINE State identity() { return {real(0), real(0)}; }
  static HWY_INLINE State merge(const State& later, const State& earlier) {
    return {later[0] + earlier[0], hn::IfThenElse(later[0] > real(0), later[1], earlier[1])};
  }
  template <Statistic>
  static HWY_INLINE Real finish(const State& s, const Arguments& /*arguments*/) {
    return as_integer(s[0]);
  }
};

template <Form kTermForm>
struct Latest : AccumulatorDefaults {
  using Algebra = LatestState;
  static constexpr Form kForm = kTermForm;
  static constexpr int kSums = 2;
  static constexpr bool kIsOrdered = true;

  static HWY_INLINE void add(Pack<Real, 2>& sums, const PickSome<Doubles>& pick,
                             const Pack<Real, 1>& term) {
    count_in(sums[0], pick);
    sums[1] = pick.or_else(term[0], sums[1]);
  }
  static HWY_INLINE Algebra::State close(const Algebra::State& sums) { return sums; }
  static HWY_INLINE Algebra::State open(const Algebra::State& state) { return state; }
  static HWY_INLINE Real finish(const Pack<Real, 2>& sums, Statistic /*statistic*/,
                                const Arguments& /*arguments*/) {
    return hn::IfThenElse(sums[0] > real(0), sums[1], hn::NaN(Doubles()));
  }
};

template <class Source, bool kSeeksLast>
struct EndOfTile : KernelDefaults {
  using Algebra = End<Source>;
  using In = Reads<Source, SelectMasked, std::int64_t>;
  using Lane = double;
  static constexpr int kContexts = 0, kSums = Best::kSums, kWorkPlanes = kSums + 1;
  static constexpr Role kSecondRole = Role::position;
  static constexpr int64_t kMaxTerms = 2 * kKiB;  // The table of positions then stays in L1.
  static constexpr bool kFinishesLoneTiles = false;

  template <class V, class Pick>
  static HWY_INLINE void step(Pack<V, kSums>& sums, const Pack<V, 0>& /*context*/, const Pick& pick,
                              V x, V position) {
    const auto place = as_words(position);
    const auto grade =
        kSeeksLast ? place + hn::Set(hn::DFromV<decltype(place)>(), 1) : hn::Not(place);
    Best::add(sums, pick, {constant_like(x, 0), as_doubles(grade), x});
  }
  template <class V>
  static HWY_INLINE Pack<V, kSums> combine(const Pack<V, kSums>& a, const Pack<V, kSums>& b) {
    return Best::combine(a, b);
  }

  /// The grades are of positions within the tile, and must become those of indices.
  static void scan(Tile& tile, Planes work) {
    tile.fold(kFold<EndOfTile>, work, work);
    auto* const grades = work.at<int64_t>(Best::kGrade);
    auto* const positions = work.at<int64_t>(kSums);
    for (int64_t i = 0; i < tile.outputs(); ++i) {
      const int64_t position = kSeeksLast ? grades[i] - 1 : ~grades[i];
      positions[i] = grades[i] == 0 ? kNoIndex : position;
    }
    write_indices(tile.positions(), positions, grades, tile.outputs());
    for (int64_t i = 0; i < tile.outputs(); ++i) {
      grades[i] = grades[i] == kNoIndex ? 0 : end_grade(grades[i], kSeeksLast);
    }
  }
  static HWY_INLINE Best::State close(Planes work, int64_t lane, int64_t /*terms*/) {
    return load_pack<kSums>(Doubles(), work, lane);
  }
};

bool seeks_last(const Signature& signature) {
  return signature.row().results[0] == Statistic::last;
}

}  // namespace

Accumulation ends(const Signature& signature) {
  const core::Extent& extent = signature.extent;
  const bool is_float = core::is_float(signature.x());
  if (is_float && extent.kind == core::Extent::Kind::prefix && !extent.is_ragged() &&
      seeks_last(signature) != extent.is_reversed) {
    Accumulation latest = accumulation<LatestState>(
        signature, core::is_narrow_float(signature.x()) ? kForWindows<Latest<Form::narrow>>
                                                        : kForWindows<Latest<Form::wide>>);
    latest.forgets = extent.min_count <= 1;
    return latest;
  }
  Accumulation end = is_float ? accumulation<End<double>>(signature, best_accumulator())
                              : accumulation<End<std::int64_t>>(signature, best_accumulator());
  end.arguments = Arguments::of(signature, fill_bits(signature));
  end.rule.has_indices = true;
  end.rule.map = seeks_last(signature) ? TermRule::Map::last : TermRule::Map::first;
  return end;
}

/// Interpolation has a driver of its own, which uses this only to stage its elements as doubles.
Accumulation interpolation(const Signature& signature) {
  return accumulation<LatestState>(signature, kForWindows<Latest<Form::wide>>);
}

}  // namespace accumulators

Choice interpolation(const Signature& /*signature*/) { fail_for_missing_result(); }

Choice ends(const Signature& signature) {
  using accumulators::EndOfTile;
  const bool is_last = accumulators::seeks_last(signature);
  const Kernel* kernel =
      is_last ? &kKernel<EndOfTile<double, true>> : &kKernel<EndOfTile<double, false>>;
  if (!core::is_float(signature.x())) {
    kernel = is_last ? &kKernel<EndOfTile<std::int64_t, true>>
                     : &kKernel<EndOfTile<std::int64_t, false>>;
  }
  return {kernel, Arguments::of(signature)};
}

AXISFOLD_TARGET_END
