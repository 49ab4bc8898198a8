#pragma once

// Joins a fold (loops/step.hpp) to every loop.

#include <type_traits>

#include "cpu/loops/columns.hpp"
#include "cpu/loops/rows.hpp"

AXISFOLD_TARGET_BEGIN

/// `Fold::collapse`. A vector may overrun a short `inner`: the next store overwrites the excess.
template <class F>
void collapse(Planes to, Planes from, int64_t outer, int64_t count, int64_t inner) {
  const Full<typename F::Lane> d;
  for (int64_t sheet = 0; sheet < outer; ++sheet) {
    for (int64_t lane = 0; lane < inner; lane += kLanes<decltype(d)>) {
      const int64_t first = sheet * count * inner + lane;
      auto sums = load_pack<F::kSums>(d, from, first);
      for (int64_t i = 1; i < count; ++i) {
        sums = F::combine(sums, load_pack<F::kSums>(d, from, first + i * inner));
      }
      store_pack(sums, d, to, sheet * inner + lane);
    }
  }
}

/// A class, so that a fold which several files run can be `extern`, and be compiled only once.
template <class F>
struct Compiled {
  static_assert((F::kSums <= kUsualFoldSums || requires { F::kHasManySums; }) &&
                F::kContexts <= kMaxFoldContexts);
  static_assert(F::kContexts == 0 || std::is_floating_point_v<typename F::Lane>);
  static const Fold fold;
};
template <class F>
constinit const Fold Compiled<F>::fold{sizeof(typename F::Lane), F::kContexts, fold_rows<F>,
                                       fold_columns<F>, collapse<F>};

template <class F>
inline constexpr const Fold& kFold = Compiled<F>::fold;

AXISFOLD_TARGET_END
