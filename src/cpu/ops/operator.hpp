#pragma once

// Turns an operator that is written for one vector of outputs into a `cpu::Operator`.
//
// An algebra is what is known of each output between tiles:
//   using Lane; kPlanes; kResults; using State = Pack<vector, kPlanes>;
//   identity(), merge(a, b), finish<result>(state, arguments), and optionally settled(state).
//
// An operator derives from `OperatorDefaults` and adds:
//   using Algebra, Source, Lane; kWorkPlanes;
//   scan(tile, work)             runs its folds (loops/step.hpp) over the tile
//   close(work, lane, terms)     makes a state from their sums
//   finish_tile<result>(...)     optional: a shorter way to the result of a lone tile

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "cpu/loops/fold.hpp"
#include "cpu/tile.hpp"

AXISFOLD_TARGET_BEGIN

struct OperatorDefaults {
  static constexpr int kInputs = 1;
  static constexpr bool kRereads = false;
  // The error bounds of docs/accuracy.md rest on these two.
  static constexpr int64_t kMaxTerms = 1 << 14;
  static constexpr int64_t kMaxChain = 1 << 11;
};

/// A fold whose accumulators combine by addition.
struct Additive {
  template <class V, int N>
  static HWY_INLINE Pack<V, N> combine(Pack<V, N> a, const Pack<V, N>& b) {
    for (int i = 0; i < N; ++i) a[i] = a[i] + b[i];
    return a;
  }
};

/// Which of the vector of outputs at `lane` exist.
template <class D>
HWY_INLINE hn::Mask<D> live_lanes(D d, int64_t lane, int64_t count) {
  return hn::FirstN(d, static_cast<std::size_t>(std::min(count - lane, kLanes<D>)));
}

template <class A>
struct AlgebraLoops {
  using D = Full<typename A::Lane>;

  static void clear(Planes state, int64_t count) {
    for (int64_t i = 0; i < count; i += kLanes<D>) store_pack(A::identity(), D(), state, i);
  }

  static void merge(Planes into, Planes from, int64_t count) {
    for (int64_t i = 0; i < count; i += kLanes<D>) {
      const auto a = load_pack<A::kPlanes>(D(), into, i);
      store_pack(A::merge(a, load_pack<A::kPlanes>(D(), from, i)), D(), into, i);
    }
  }

  static void finish(Planes state, int64_t count, const Arguments& given, int result,
                     std::byte* to) {
    const Arguments arguments = given;
    for (int64_t i = 0; i < count; i += kLanes<D>) {
      const auto one = load_pack<A::kPlanes>(D(), state, i);
      auto value = A::template finish<0>(one, arguments);
      if (A::kResults == 2 && result == 1) value = A::template finish<1>(one, arguments);
      store_plane(value, D(), {to, 0}, 0, i);
    }
  }

  static bool settled(Planes state, int64_t count) {
    for (int64_t i = 0; i < count; i += kLanes<D>) {
      const auto done = A::settled(load_pack<A::kPlanes>(D(), state, i));
      if (!hn::AllFalse(D(), hn::AndNot(done, live_lanes(D(), i, count)))) return false;
    }
    return true;
  }

  static constexpr decltype(Algebra::settled) settled_or_null() {
    if constexpr (requires(typename A::State state) { A::settled(state); }) return settled;
    return nullptr;
  }
};

template <class A>
inline constexpr Algebra kAlgebra{A::kPlanes,
                                  dtype_of<typename A::Lane>(),
                                  AlgebraLoops<A>::clear,
                                  AlgebraLoops<A>::merge,
                                  AlgebraLoops<A>::finish,
                                  AlgebraLoops<A>::settled_or_null()};

template <class Op>
struct OperatorLoops {
  using A = typename Op::Algebra;
  using D = Full<typename A::Lane>;

  static void close(Planes work, int64_t count, int64_t terms, Planes state) {
    for (int64_t i = 0; i < count; i += kLanes<D>) {
      store_pack(Op::close(work, i, terms), D(), state, i);
    }
  }

  /// The state stays in registers, and the compiler drops what this result does not need.
  template <int kResult>
  static HWY_INLINE hn::Vec<D> result_at(Planes work, int64_t lane, int64_t terms,
                                         const Arguments& arguments) {
    if constexpr (requires { Op::template finish_tile<0>(work, lane, terms, arguments); }) {
      return Op::template finish_tile<kResult>(work, lane, terms, arguments);
    } else {
      return A::template finish<kResult>(Op::close(work, lane, terms), arguments);
    }
  }

  template <int kResult>
  static void close_and_finish_one(Planes work, int64_t count, int64_t terms,
                                   const Arguments arguments, std::byte* to) {
    constexpr int64_t kSize = sizeof(typename A::Lane);
    // The last vector overlaps the one before it. Fewer outputs than a vector go through a buffer.
    std::byte buffer[HWY_MAX_BYTES];
    std::byte* target = count < kLanes<D> ? buffer : to;
    const int64_t last = std::max<int64_t>(count - kLanes<D>, 0);
    for (int64_t next = 0; next < count; next += kLanes<D>) {
      const int64_t i = std::min(next, last);
      store_bytes(result_at<kResult>(work, i, terms, arguments), D(), target + i * kSize);
    }
    if (target == buffer) std::memcpy(to, buffer, count * kSize);
  }

  static void close_and_finish(Planes work, int64_t count, int64_t terms,
                               const Arguments& arguments, int result, std::byte* to) {
    if (result == 0) return close_and_finish_one<0>(work, count, terms, arguments, to);
    close_and_finish_one<A::kResults - 1>(work, count, terms, arguments, to);
  }

  /// Beside a 64-bit integer, the second input is a double.
  static constexpr DType second_source() {
    return sizeof(typename Op::Source) == 8 ? DType::float64 : source_dtype<typename Op::Source>();
  }
};

template <class Op>
inline constexpr Operator kOperator{
    Op::kInputs,
    {source_dtype<typename Op::Source>(), OperatorLoops<Op>::second_source()},
    sizeof(typename Op::Lane),
    Op::kWorkPlanes,
    Op::kMaxTerms,
    Op::kMaxChain,
    Op::kRereads,
    &kAlgebra<typename Op::Algebra>,
    Op::scan,
    OperatorLoops<Op>::close,
    OperatorLoops<Op>::close_and_finish};

AXISFOLD_TARGET_END
