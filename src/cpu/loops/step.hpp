#pragma once

// What the loops require of a fold. A fold is one pass of a kernel, written for one vector:
//
//   using In = Reads<...>;             its inputs and its selection (selection.hpp)
//   using Lane;                        the type that elements are widened to
//   kContexts, kSums;                  how many values it is given, and keeps, for each output
//   step(sums, context, pick, x, ...)  takes in one vector of x, and of any other values
//   combine(a, b)                      joins two sets of sums
//   step_batch(sums, context, x)       optional: a quicker way to take in `kBatch` vectors
//   identity(d)                        optional: the sums of no terms, if they are not zeros
//   settled(sums)                      optional: the lanes that no further element can change
//   kIsCommon                          optional: see `is_common`
//   kHasManySums                       needed where `kSums` is above `kUsualFoldSums`
//
// A fold that needs the call's scalars has a constructor from `Arguments`.

#include <cstdint>
#include <type_traits>

#include "cpu/loops/selection.hpp"
#include "cpu/schedule/loop_shape.hpp"
#include "cpu/simd/pack.hpp"

AXISFOLD_TARGET_BEGIN

template <class F, class D>
using SumsOf = Pack<hn::Vec<D>, F::kSums>;
template <class F, class D>
using ContextOf = Pack<hn::Vec<D>, F::kContexts>;

template <class F>
concept Settles = requires(SumsOf<F, Full<typename F::Lane>> sums) { F::settled(sums); };

/// Whether most calls read such inputs: x of any dtype on its own, or x of float32 or float64
/// beside a mask or weights.
template <class In>
constexpr bool is_usual() {
  return In::kInputs == 1 || (In::kValues == 1 && std::is_floating_point_v<typename In::Source>);
}

/// A common fold gets every unrolled form of the loops. Any other gets only those that it needs to
/// be right, which halves its share of the build time and costs it most on short rows.
template <class F>
constexpr bool is_common() {
  if constexpr (HWY_TARGET == HWY_SSSE3) {
    return false;  // Few CPUs in use lack AVX2.
  } else if constexpr (requires { F::kIsCommon; }) {
    return F::kIsCommon;
  } else {
    return is_usual<typename F::In>();
  }
}

inline constexpr int kBatch = 4;
template <class V>
using Batch = Pack<V, kBatch>;

template <class F, class D>
concept Batches = F::In::kInputs == 1 && !F::In::kSkips &&
                  requires(SumsOf<F, D> sums, ContextOf<F, D> context, Batch<hn::Vec<D>> x) {
                    F::step_batch(sums, context, x);
                  };

template <class F, class D>
HWY_INLINE SumsOf<F, D> identity_of(D d) {
  if constexpr (requires { F::identity(d); }) {
    return F::identity(d);
  } else {
    return zero_pack<F::kSums>(d);
  }
}

/// The place of one element in every input.
template <class In>
struct Cursor {
  const std::byte* at[In::kInputs];
  int64_t moves[In::kInputs];  ///< As in `InputLines`.

  HWY_INLINE Cursor operator+(int64_t elements) const {
    Cursor moved = *this;
    moved.at[0] += elements * In::kBytes[0];
#pragma GCC unroll 4
    for (int i = 1; i < In::kInputs; ++i) moved.at[i] += (elements & moves[i]) * In::kBytes[i];
    return moved;
  }
};

/// Finds the lines of a tile. A loop keeps its own copy, which no store to the sums can alias.
template <class In>
class LineFinder {
 public:
  HWY_INLINE explicit LineFinder(const Lines& lines) {
#pragma GCC unroll 4
    for (int i = 0; i < In::kInputs; ++i) {
      // Field by field, as they were just written: one wide load would wait for all those stores.
      const auto& [data, kept, reduced, prefetch, moves] = lines.input[i];
      input_[i] = {data, kept, reduced, prefetch, moves};
    }
  }

  [[nodiscard]] HWY_INLINE Cursor<In> sheet(int64_t index) const {
    Cursor<In> start;
#pragma GCC unroll 4
    for (int i = 0; i < In::kInputs; ++i) {
      start.at[i] = input_[i].data + input_[i].kept[index];
      start.moves[i] = input_[i].moves;
    }
    return start;
  }
  /// `top` is a place in a sheet's first line.
  [[nodiscard]] HWY_INLINE Cursor<In> below(Cursor<In> top, int64_t row) const {
#pragma GCC unroll 4
    for (int i = 0; i < In::kInputs; ++i) top.at[i] += input_[i].reduced[row];
    return top;
  }
  [[nodiscard]] HWY_INLINE bool prefetches() const {
    int64_t any = 0;
#pragma GCC unroll 4
    for (int i = 0; i < In::kInputs; ++i) any |= input_[i].prefetch;
    return any != 0;
  }
  [[nodiscard]] HWY_INLINE LineFinder with_prefetch_of_x(int64_t distance) const {
    LineFinder changed = *this;
    changed.input_[0].prefetch = distance;
    return changed;
  }
  /// Asks for what will be needed after the `elements` at `place`.
  HWY_INLINE void prefetch_after(Cursor<In> place, int64_t elements) const {
#pragma GCC unroll 4
    for (int i = 0; i < In::kInputs; ++i) {
      for (int64_t byte = 0; byte < elements * In::kBytes[i]; byte += kCacheLineBytes) {
        prefetch<kCacheLineBytes>(place.at[i] + byte, input_[i].prefetch);
      }
    }
  }

 private:
  InputLines input_[In::kInputs];
};

/// Left alone, GCC loads a vector again for each use, which is slow where it straddles cache lines.
template <class Source, bool kIsReused = false, class D>
HWY_INLINE hn::Vec<D> load_once(D d, const std::byte* from) {
  auto loaded = load_as<Source>(d, from);
#if HWY_COMPILER_GCC_ACTUAL && HWY_ARCH_X86
  if constexpr (std::is_same_v<Source, double> || kIsReused) asm("" : "+v"(loaded.raw));
#endif
  return loaded;
}

/// A fold with its selection, for one call.
template <class F>
class Stepper {
 public:
  using In = typename F::In;
  using Source = typename In::Source;

  HWY_INLINE explicit Stepper(const Arguments& arguments)
      : fold_(fold_for(arguments)), selection_(arguments) {}

  template <class D>
  HWY_INLINE void step(D d, SumsOf<F, D>& sums, const ContextOf<F, D>& context,
                       const Cursor<In>& place) const {
    constexpr bool kIsReused =
        sizeof(Source) == sizeof(typename F::Lane) && F::kSums > 1 && In::kValues == 1;
    const auto x = load_once<Source, kIsReused>(d, place.at[0]);
    const auto pick = selection_.template pick<Source>(d, x, place.at + In::kValues);
    if constexpr (In::kValues == 1) {
      fold_.step(sums, context, pick, x);
    } else if constexpr (In::kValues == 2) {
      fold_.step(sums, context, pick, x, load_as<typename In::Second>(d, place.at[1]));
    } else {
      fold_.step(sums, context, pick, x, load_as<typename In::Second>(d, place.at[1]),
                 load_as<typename In::Second>(d, place.at[2]));
    }
#if HWY_COMPILER_GCC_ACTUAL && HWY_ARCH_X86
    // Left alone, GCC keeps each integer sum twice, in two vector types, and spills. That halves
    // the speed of var on uint8.
    if constexpr (std::is_integral_v<typename F::Lane>) {
      for (int i = 0; i < F::kSums; ++i) {
        auto pinned = sums[i].raw;
        asm("" : "+v"(pinned));
        sums[i].raw = pinned;
      }
    }
#endif
  }

  /// Takes in `kBatch` consecutive vectors.
  template <class D>
  static HWY_INLINE void step_batch(D d, SumsOf<F, D>& sums, const ContextOf<F, D>& context,
                                    const Cursor<In>& place) {
    Batch<hn::Vec<D>> x;
    for (int i = 0; i < kBatch; ++i) x[i] = load_once<Source>(d, (place + i * kLanes<D>).at[0]);
    F::step_batch(sums, context, x);
  }

 private:
  static HWY_INLINE F fold_for(const Arguments& arguments) {
    if constexpr (std::is_empty_v<F>) {
      return F();
    } else {
      return F(arguments);
    }
  }

  const F fold_;
  const typename In::Selection selection_;
};

AXISFOLD_TARGET_END
