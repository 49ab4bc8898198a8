// Joins each tally to every loop, and chooses among them. Only float32, float64 and the 64-bit
// integers have loops: any other dtype is staged as one of those, exactly.

#include <cstdint>

#include "cpu/groups/vector/elements.hpp"
#include "cpu/groups/vector/rows.hpp"

AXISFOLD_TARGET_BEGIN
namespace groups {
namespace {

template <class T>
constexpr const Algebra* own_algebra() {
  if constexpr (!T::kIsExact) {
    return nullptr;
  } else {
    return &kAlgebra<typename T::Algebra>;
  }
}

template <class T>
constexpr TallyKernel kTally{.source = source_dtype<typename T::Source>(),
                             .sums = T::kSums,
                             .spills = T::kSpills,
                             .ordinary = T::kOrdinary,
                             .algebra = own_algebra<T>(),
                             .scattered_elements = scattered_elements<T>,
                             .runs_of_elements = runs_of_elements<T>,
                             .scattered_rows = scattered_rows<T>,
                             .runs_of_rows = runs_of_rows<T>,
                             .close = close_cells<T>};

/// Rounding a 64-bit integer to a double changes no count, and no extreme that is a double too.
template <template <class, Statistic> class T, Statistic kStatistic>
const TallyKernel& exact_tally(DType x) {
  return fits_float32(x) ? kTally<T<float, kStatistic>> : kTally<T<double, kStatistic>>;
}

/// `Wide` is the tally of 64-bit elements. Short integers take it too, because their results have
/// the bounds of float64.
template <class Narrow, template <class> class Wide>
const TallyKernel& rounding_tally(DType x) {
  if (core::is_narrow_float(x)) return kTally<Narrow>;
  if (x == DType::int64) return kTally<Wide<std::int64_t>>;
  return x == DType::uint64 ? kTally<Wide<std::uint64_t>> : kTally<Wide<double>>;
}

const TallyKernel& tally(Statistic statistic, DType x, DType result) {
  using enum Statistic;
  if (statistic == count) return exact_tally<IntegerTally, count>(x);
  if (statistic == least) return exact_tally<ExtremeTally, least>(x);
  if (statistic == greatest) return exact_tally<ExtremeTally, greatest>(x);
  if (!core::is_float(result)) return kTally<IntegerTally<std::int64_t, sum>>;
  return statistic == sum || statistic == mean
             ? rounding_tally<NarrowTotalTally, WideTotalTally>(x)
             : rounding_tally<NarrowSpreadTally, WideSpreadTally>(x);
}

void keep_band(std::byte* to, const std::byte* from, int64_t count, OrdinaryRange ordinary,
               double unit) {
  const Doubles d;
  for (int64_t at = 0; at < count * size_of(DType::float64); at += HWY_MAX_BYTES) {
    const Real x = load_bytes(d, from + at);
    const Real own_unit = hn::IfThenElse(
        is_above(d, hn::Abs(x), ordinary.greatest), real(kLargeUnit),
        hn::IfThenElse(is_below(d, hn::Abs(x), ordinary.least), real(kSmallUnit), real(1)));
    const Real kept = hn::IfThenElse(own_unit == real(unit), x, hn::NaN(d));
    store_bytes(kept * unit_of(real(unit)), d, to + at);
  }
}

static_assert(kBandUnits[1] == kLargeUnit && kBandUnits[2] == kSmallUnit);

}  // namespace
}  // namespace groups

constinit const GroupKernels kGroupKernels{
    groups::summarize, groups::pick_rows, groups::find_run_ends,
    groups::keep_band, groups::tally,     &groups::kTally<groups::UncountedTotalTally>};

AXISFOLD_TARGET_END
