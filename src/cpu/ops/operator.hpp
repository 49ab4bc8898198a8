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
//   finish_narrow(...)           optional: replaces `Operator::narrow`
//   reduce_column(column)        optional: the first result of a few terms, in registers

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "cpu/loops/fold.hpp"
#include "cpu/loops/short_columns.hpp"
#include "cpu/simd/store.hpp"
#include "cpu/tile.hpp"

AXISFOLD_TARGET_BEGIN

struct OperatorDefaults {
  static constexpr int kInputs = 1;
  static constexpr bool kRereads = false;
  static constexpr bool kIsLight = false;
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

/// Whether `test(lane)`, a mask for the vector of outputs there, holds for all `count` outputs.
template <class D, class Test>
HWY_INLINE bool holds_for_all(D d, int64_t count, const Test& test) {
  const int64_t last = (count - 1) & -kLanes<D>;
  auto holds = hn::Or(test(last), hn::Not(hn::FirstN(d, static_cast<std::size_t>(count - last))));
  for (int64_t i = 0; i < last; i += kLanes<D>) holds = hn::And(holds, test(i));
  return hn::AllTrue(d, holds);
}

/// Stores `result(lane)` as exactly `count` elements.
template <class To, class D, class Result>
HWY_INLINE void store_results(D d, int64_t count, std::byte* to, const Result& result) {
  constexpr int64_t kSize = sizeof(To);
  const int64_t whole = count & -kLanes<D>;
  for (int64_t i = 0; i < whole; i += kLanes<D>) store_as<To>(result(i), d, to + i * kSize);
  if (whole == count) return;
  std::byte rest[HWY_MAX_BYTES];
  store_as<To>(result(whole), d, rest);
  std::memcpy(to + whole * kSize, rest, (count - whole) * kSize);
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
    return holds_for_all(D(), count, [&](int64_t i) HWY_ATTR {
      return A::settled(load_pack<A::kPlanes>(D(), state, i));
    });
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

  template <class To>
  static void finish(Planes work, int64_t count, int64_t terms, const Arguments& given, int result,
                     std::byte* to) {
    const Arguments arguments = given;  // A copy, which no store can alias.
    if constexpr (A::kResults == 2) {
      if (result == 1) {
        return store_results<To>(D(), count, to, [&](int64_t i) HWY_ATTR {
          return result_at<1>(work, i, terms, arguments);
        });
      }
    }
    store_results<To>(D(), count, to,
                      [&](int64_t i) HWY_ATTR { return result_at<0>(work, i, terms, arguments); });
  }

  static constexpr Finisher wide() {
    return {dtype_of<typename A::Lane>(), finish<typename A::Lane>};
  }

  static constexpr Finisher narrow() {
    constexpr DType kSource = source_dtype<typename Op::Source>();
    if constexpr (requires { &Op::finish_narrow; }) {
      return {kSource, Op::finish_narrow};
    } else if constexpr (is_narrow_float(kSource)) {
      return {kSource, finish<typename Op::Source>};
    } else {
      return wide();
    }
  }

  /// Only for float32 and float64, because each takes a function for every count of terms.
  static constexpr decltype(Operator::short_columns) short_columns() {
    if constexpr (std::is_floating_point_v<typename Op::Source> && ReducesColumns<Op>) {
      return reduce_short_columns<Op>;
    }
    return nullptr;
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
    Op::kIsLight,
    &kAlgebra<typename Op::Algebra>,
    Op::scan,
    OperatorLoops<Op>::close,
    OperatorLoops<Op>::wide(),
    OperatorLoops<Op>::narrow(),
    OperatorLoops<Op>::short_columns()};

AXISFOLD_TARGET_END
