#pragma once

// The state of the operators that answer yes or no: whether any term has failed their test.

#include <cstdint>

#include "cpu/kernels/assemble.hpp"

AXISFOLD_TARGET_BEGIN

/// A lane is non-zero once an element has failed. A failure sets every byte of a longer lane, so
/// the state keeps just one byte.
template <class Word>
struct Failures {
  using Lane = Word;
  using D = Full<Lane>;
  using Fields = std::tuple<std::uint8_t>;
  using State = Pack<hn::Vec<D>, 1>;
  static constexpr std::array kStatistics{Statistic::every, Statistic::some};

  static HWY_INLINE State identity() { return {hn::Zero(D())}; }
  static HWY_INLINE State merge(State a, State b) { return {hn::Or(a[0], b[0])}; }
  static HWY_INLINE auto settled(State state, const Arguments& /*arguments*/) {
    return hn::Not(state[0] == hn::Zero(D()));
  }

  /// `some` element is non-zero exactly if one fails the test for zero.
  template <Statistic kStatistic>
  static HWY_INLINE hn::Vec<D> finish(State state, const Arguments& /*arguments*/) {
    const auto none_failed = state[0] == hn::Zero(D());
    return kStatistic == Statistic::every ? hn::IfThenElseZero(none_failed, hn::Set(D(), 1))
                                          : hn::IfThenZeroElse(none_failed, hn::Set(D(), 1));
  }
};

struct FailureFold {
  static constexpr int kContexts = 0, kSums = 1;

  template <class V>
  static HWY_INLINE Pack<V, 1> combine(Pack<V, 1> a, Pack<V, 1> b) {
    return {hn::Or(a[0], b[0])};
  }
  template <class V>
  static HWY_INLINE auto settled(Pack<V, 1> failed) {
    return hn::Not(failed[0] == hn::Zero(hn::DFromV<V>()));
  }
};

/// The base of a kernel that leaves one plane of `Word`s, which are non-zero where a term failed.
template <class Word>
struct FailureKernel : KernelDefaults {
  using Algebra = Failures<Word>;
  static constexpr int kWorkPlanes = 1;
  // Between tiles, a thread learns that another has found the answer.
  static constexpr int64_t kMaxTerms = 256 * kKiB / sizeof(Word);
  static constexpr int64_t kMaxChain = 1 << 12;

  static HWY_INLINE typename Algebra::State close(Planes work, int64_t lane, int64_t /*terms*/) {
    return load_pack<1>(Full<Word>(), work, lane);
  }
};

/// Whatever the element size, states are bytes, and so can be merged with each other.
template <class K>
inline constexpr Kernel kFailureKernel = [] {
  Kernel kernel = kKernel<K>;
  kernel.algebra = &kAlgebra<Failures<std::uint8_t>>;
  return kernel;
}();

/// `all_between`, where the bounds are tensors.
Choice between_tensors(const Signature& signature);

AXISFOLD_TARGET_END
