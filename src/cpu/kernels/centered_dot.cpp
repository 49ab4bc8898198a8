// The two sums of batch norm's backward pass, in plain doubles: of x, which is the gradient, and
// of x * (partner - mean).

#include "cpu/kernels/assemble.hpp"

AXISFOLD_TARGET_BEGIN
namespace {

struct TwoSums {
  using Lane = double;
  using Fields = std::tuple<double, double>;
  using State = Pack<Real, 2>;
  static constexpr std::array kStatistics{Statistic::sum, Statistic::dot};

  static HWY_INLINE State identity() { return zero_pack<2>(Doubles()); }
  static HWY_INLINE State merge(State a, State b) { return Additive::combine(a, b); }
  template <Statistic kStatistic>
  static HWY_INLINE Real finish(State state, const Arguments& /*arguments*/) {
    return state[kStatistic == Statistic::sum ? 0 : 1];
  }
};

template <class Element>
struct CenteredDot : KernelDefaults, Additive {
  using Algebra = TwoSums;
  using In = Reads<Element, SelectAll, Element>;
  using Lane = double;
  static constexpr Role kSecondRole = Role::partner;
  static constexpr bool kReadsMeanPerOutput = true;
  static constexpr bool kIsCommon = true;
  static constexpr int kContexts = 1, kSums = 2, kWorkPlanes = 3;

  template <class V>
  static HWY_INLINE void step(Pack<V, 2>& sums, const Pack<V, 1>& mean, PickAll /*pick*/, V x,
                              V partner) {
    sums[0] = sums[0] + x;
    sums[1] = hn::MulAdd(x, partner - mean[0], sums[1]);
  }

  static void scan(Tile& tile, Planes work) {
    tile.mean(work.at(0));
    tile.fold(kFold<CenteredDot>, work, work.from(1));
  }
  static HWY_INLINE Algebra::State close(Planes work, int64_t lane, int64_t /*terms*/) {
    return load_pack<2>(Doubles(), work.from(1), lane);
  }
};

}  // namespace

Choice centered_dot(const Signature& signature) {
  const bool is_narrow =
      core::is_narrow_float(signature.x()) && signature.inputs[Role::partner] != DType::float64;
  return {is_narrow ? &kKernel<CenteredDot<float>> : &kKernel<CenteredDot<double>>, {}};
}

AXISFOLD_TARGET_END
