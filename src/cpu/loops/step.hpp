#pragma once

// What the loops require of a fold. A fold is one pass of an operator, written for one vector:
//
//   using Source, Lane;            the type in memory, and the type that it is widened to
//   kInputs, kContexts, kSums;     how many tensors it reads, per-output values it is given, and
//                                  accumulators it keeps
//   step(sums, context, x[, y])    takes in one vector of elements
//   combine(a, b)                  joins two sets of accumulators
//   step_batch(sums, x)            optional: a quicker way to take in `kBatch` vectors
//   identity(d)                    optional: the empty accumulators, if they are not zeros
//   settled(sums)                  optional: the lanes that no further element can change
//
// A fold that needs the call's options has a constructor from `Arguments`.

#include <cstdint>
#include <type_traits>

#include "cpu/simd/load.hpp"
#include "cpu/simd/pack.hpp"
#include "cpu/tuning.hpp"

AXISFOLD_TARGET_BEGIN

template <class F, class D>
using SumsOf = Pack<hn::Vec<D>, F::kSums>;
template <class F, class D>
using ContextOf = Pack<hn::Vec<D>, F::kContexts>;

template <class F>
concept Settles = requires(SumsOf<F, Full<typename F::Lane>> sums) { F::settled(sums); };

inline constexpr int kBatch = 4;
template <class V>
using Batch = Pack<V, kBatch>;

template <class F, class D>
concept Batches = requires(SumsOf<F, D> sums, Batch<hn::Vec<D>> x) { F::step_batch(sums, x); };

template <class F>
HWY_INLINE F fold_for(const Arguments& arguments) {
  if constexpr (std::is_empty_v<F>) {
    return F();
  } else {
    return F(arguments);
  }
}

template <class F, class D>
HWY_INLINE SumsOf<F, D> identity_of(D d) {
  if constexpr (requires { F::identity(d); }) {
    return F::identity(d);
  } else {
    return zero_pack<F::kSums>(d);
  }
}

/// The same place in each input.
struct Cursor {
  const std::byte* first;
  const std::byte* second;

  HWY_INLINE Cursor operator+(int64_t bytes) const { return {first + bytes, second + bytes}; }
};

/// Left alone, GCC loads a vector again for each use, which is slow where it straddles cache lines.
template <class Source, class D>
HWY_INLINE hn::Vec<D> load_once(D d, const std::byte* from) {
  auto loaded = load_as<Source>(d, from);
#if HWY_COMPILER_GCC_ACTUAL && HWY_ARCH_X86
  if constexpr (std::is_same_v<Source, double>) asm("" : "+v"(loaded.raw));
#endif
  return loaded;
}

/// Takes in `kBatch` consecutive vectors.
template <class F, class D>
HWY_INLINE void step_batch(D d, SumsOf<F, D>& sums, Cursor at) {
  using Source = typename F::Source;
  Batch<hn::Vec<D>> x;
  for (int i = 0; i < kBatch; ++i) {
    x[i] = load_once<Source>(d, at.first + i * kLanes<D> * sizeof(Source));
  }
  F::step_batch(sums, x);
}

template <class F, class D>
HWY_INLINE void step(const F& fold, D d, SumsOf<F, D>& sums, const ContextOf<F, D>& context,
                     Cursor at) {
  using Source = typename F::Source;
  if constexpr (F::kInputs == 1) {
    fold.step(sums, context, load_once<Source>(d, at.first));
  } else {
    fold.step(sums, context, load_as<Source>(d, at.first), load_as<Source>(d, at.second));
  }
#if HWY_COMPILER_GCC_ACTUAL && HWY_ARCH_X86
  // Left alone, GCC keeps each integer accumulator twice, in two vector types, and spills. That
  // halves the speed of var on uint8.
  if constexpr (std::is_integral_v<typename F::Lane>) {
    for (int i = 0; i < F::kSums; ++i) {
      auto pinned = sums[i].raw;
      asm("" : "+v"(pinned));
      sums[i].raw = pinned;
    }
  }
#endif
}

AXISFOLD_TARGET_END
