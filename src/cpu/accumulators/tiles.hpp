#pragma once

// Makes the kernel of a plain reduction from accumulators, for a family that has none of its own.

#include <tuple>
#include <type_traits>

#include "cpu/kernels/spread.hpp"
#include "cpu/loops/accumulator.hpp"

AXISFOLD_TARGET_BEGIN
namespace accumulators {

/// An element as the planes of the general form.
template <class In, class V, class Pick>
HWY_INLINE Pack<V, 3> general_term(V x, [[maybe_unused]] const Pick& pick) {
  Pack<V, 3> term{x, constant_like(x, 0), constant_like(x, 1)};
  if constexpr (std::is_integral_v<typename In::Source>) {
    const Twofold<V> value = integer_value<typename In::Source>(x);
    term[0] = value.high;
    term[1] = value.low;
  }
  if constexpr (In::Selection::kWeights) term[2] = pick.weight;
  return term;
}

/// An accumulator as a fold. Its pivot, if it has one, is the fold's context.
template <class A, class Input>
struct Accumulating {
  using In = Input;
  using Lane = double;
  static constexpr int kContexts = A::kPivots, kSums = kAddedSums<A>;
  static constexpr bool kIsCommon = false, kHasManySums = true;
  static_assert(A::kForm != Form::weighted && A::kForm != Form::graded && !A::kGrades);

  template <class V, class Pick>
  static HWY_INLINE void step(Pack<V, kSums>& sums, const Pack<V, kContexts>& context,
                              const Pick& pick, V x) {
    add(sums, context, pick, leading<planes_of(A::kForm)>(general_term<In>(x, pick)));
  }
  template <class V, class Pick>
  static HWY_INLINE void add(Pack<V, kSums>& sums, const Pack<V, kContexts>& pivot,
                             const Pick& pick, const Term<A, V>& term) {
    auto all = padded(sums);
    set_pivot<A>(all, pivot);
    A::add(all, pick, term);
    sums = leading<kSums>(all);
  }
  template <class V>
  static HWY_INLINE Pack<V, kSums> combine(const Pack<V, kSums>& a, const Pack<V, kSums>& b) {
    return leading<kSums>(A::combine(padded(a), padded(b)));
  }

 private:
  template <class V>
  static HWY_INLINE Pack<V, A::kSums> padded(const Pack<V, kSums>& sums) {
    auto all = zero_pack<A::kSums>(hn::DFromV<V>());
#pragma GCC unroll 24
    for (int i = 0; i < kSums; ++i) all[i] = sums[i];
    return all;
  }
};

/// Turns the planes of an accumulator's sums into those of states.
template <class A>
void close_planes(Planes work, int64_t outputs) {
  for (int64_t i = 0; i < outputs; i += kLanes<Doubles>) {
    store_pack(A::close(load_pack<A::kSums>(Doubles(), work, i)), Doubles(), work, i);
  }
}

/// Finds a selected 64-bit integer, as its nearest double.
template <class In>
struct AnyInteger : AnyNumber<In> {
  template <class V, class Pick>
  static HWY_INLINE void step(Pack<V, 1>& found, const Pack<V, 0>& context, const Pick& pick, V x) {
    AnyNumber<In>::step(found, context, pick, general_term<In>(x, pick)[0]);
  }
};

/// `Scaling` takes the tiles whose peak is not ordinary. Beside an ordinary peak, no smaller term
/// can matter enough for its underflow to show. The row must skip NaN.
template <class Usual, class Scaling, class Input>
struct AccumulatingKernel : KernelDefaults {
  using Algebra = typename Usual::Algebra;
  using In = Input;
  using Lane = double;
  static constexpr int kFields = std::tuple_size_v<typename Algebra::Fields>;
  static constexpr int kWorkPlanes = std::max({kFields, Usual::kSums, Scaling::kSums});
  static constexpr int kFoldSums = kWorkPlanes;
  static constexpr bool kRereads = Usual::kDegree > 0;
  static constexpr bool kFinishesLoneTiles = false;

  static void scan(Tile& tile, Planes work) {
    if constexpr (Usual::kDegree > 0) {
      tile.fold(kFold<PeakOfInput<typename In::KeepingNan>>, work, work);
      const auto is_ordinary = [&](int64_t i) HWY_ATTR {
        return hn::Not(
            is_unusual(load_plane(Doubles(), work, 0, i), ordinary_range(Usual::kDegree)));
      };
      if (!holds_for_all(Doubles(), tile.outputs(), is_ordinary)) return run<Scaling>(tile, work);
    }
    run<Usual>(tile, work);
  }
  static HWY_INLINE typename Algebra::State close(Planes work, int64_t lane, int64_t /*terms*/) {
    return load_pack<kFields>(Doubles(), work, lane);
  }

 private:
  /// Leaves states in `work`.
  template <class A>
  static void run(Tile& tile, Planes work) {
    const Planes pivots = work.from(A::kSums - 1);
    if constexpr (HasPivot<A> && std::is_integral_v<typename In::Source>) {
      find_pivots<In, AnyInteger<In>>(tile, pivots);
    } else if constexpr (HasPivot<A>) {
      find_pivots<In>(tile, pivots);
    }
    tile.fold(kFold<Accumulating<A, In>>, pivots, work);
    close_planes<A>(work, tile.outputs());
  }
};

/// For a family with an accumulator of each form without weights, and `Scaling` for all the rest.
template <template <Form> class A, class Scaling>
Choice kernel_from(const Signature& signature) {
  const auto of = [&signature]<class Usual, class Source, class Selection>() {
    using Accumulated = AccumulatingKernel<Usual, Scaling, Reads<Source, Selection>>;
    return Choice{&kKernel<Accumulated>, Arguments::of(signature)};
  };
  const DType x = signature.x();
  if (signature.has(Role::weights)) {
    using Weights = SelectBy<double>;
    if (x == DType::int64) return of.template operator()<Scaling, std::int64_t, Weights>();
    if (x == DType::uint64) return of.template operator()<Scaling, std::uint64_t, Weights>();
    return of.template operator()<Scaling, double, Weights>();
  }
  // A kernel that reads a mask is given one that is all true, if the call has none.
  using Paired = A<Form::paired>;
  if (x == DType::int64) return of.template operator()<Paired, std::int64_t, SelectMasked>();
  if (x == DType::uint64) return of.template operator()<Paired, std::uint64_t, SelectMasked>();
  const bool is_masked = signature.has(Role::where);
  if (core::is_narrow_float(x)) {
    return is_masked ? of.template operator()<A<Form::narrow>, float, SelectMasked>()
                     : of.template operator()<A<Form::narrow>, float, SelectNumbers>();
  }
  return is_masked ? of.template operator()<A<Form::wide>, double, SelectMasked>()
                   : of.template operator()<A<Form::wide>, double, SelectNumbers>();
}

}  // namespace accumulators
AXISFOLD_TARGET_END
