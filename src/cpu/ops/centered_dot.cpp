// The two sums of batch norm's backward pass: of dy, and of dy * (x - mean), in plain doubles.

#include "cpu/ops/operator.hpp"

AXISFOLD_TARGET_BEGIN
namespace {

struct TwoSums {
  using Lane = double;
  using State = Pack<Real, 2>;
  static constexpr int kPlanes = 2, kResults = 2;

  static HWY_INLINE State identity() { return zero_pack<2>(Doubles()); }
  static HWY_INLINE State merge(State a, State b) { return Additive::combine(a, b); }
  template <int kResult>
  static HWY_INLINE Real finish(State state, const Arguments& /*arguments*/) {
    return state[kResult];
  }
};

template <class Element>
struct CenteredDot : OperatorDefaults, Additive {
  using Algebra = TwoSums;
  using Source = Element;
  using Lane = double;
  static constexpr int kInputs = 2, kContexts = 1, kSums = 2, kWorkPlanes = 3;

  template <class V>
  static HWY_INLINE void step(Pack<V, 2>& sums, const Pack<V, 1>& mean, V dy, V x) {
    sums[0] = sums[0] + dy;
    sums[1] = hn::MulAdd(dy, x - mean[0], sums[1]);
  }

  static void scan(Tile& tile, Planes work) {
    tile.parameter(work.at(0));
    tile.fold(kFold<CenteredDot>, work, work.from(1));
  }
  static HWY_INLINE Algebra::State close(Planes work, int64_t lane, int64_t /*terms*/) {
    return load_pack<2>(Doubles(), work.from(1), lane);
  }
};

}  // namespace

const Operator& centered_dot(DType input) {
  return is_narrow_float(input) ? kOperator<CenteredDot<float>> : kOperator<CenteredDot<double>>;
}

AXISFOLD_TARGET_END
