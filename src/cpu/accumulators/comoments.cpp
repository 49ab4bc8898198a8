// Covariances, correlations and lines over extents.

#include "cpu/accumulators/comoments.hpp"

AXISFOLD_TARGET_BEGIN
namespace accumulators {
namespace {

/// No magnitude can harm a count, so it needs no check and no second pass.
constexpr Accumulator kUnchecked = [] {
  Accumulator unchecked = kForAll<CoSums<Form::two_wide>>;
  unchecked.degree = 0;
  return unchecked;
}();

}  // namespace

Accumulation comoments(const Signature& signature) {
  const Accumulator& scaling = kForAll<MergingPairs>;
  const bool is_narrow_pair = signature.scalars.are_small ||
                              (is_narrow(signature) && core::is_narrow_float(signature.partner()));
  const Accumulator& usual =
      is_narrow_pair ? kForAll<CoSums<Form::two_narrow>> : kForAll<CoSums<Form::two_wide>>;
  Accumulation found = accumulation<CoSpread>(signature, usual, &scaling);
  if (signature.has(Role::weights) || !fit_doubles(signature)) {
    found.usual = &scaling;
  } else if (found.statistic == Statistic::covariance && !is_narrow_pair &&
             signature.extent.kind == core::Extent::Kind::window) {
    found.usual = &kForWindows<CoSums<Form::two_wide, false>>;
  } else if (found.statistic == Statistic::pairs) {
    found.usual = is_narrow_pair ? &usual : &kUnchecked;
  }
  if (signature.extent.decays()) found = decayed_pairs(signature);
  found.arguments = Arguments::of(signature, signature.scalars.is_swapped);
  return found;
}

}  // namespace accumulators
AXISFOLD_TARGET_END
