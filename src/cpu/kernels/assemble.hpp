#pragma once

// Assembles a `Kernel` and an `Algebra` from code that is written for one vector of outputs.
//
// An algebra is the state of an output between tiles, threads and machines:
//   using Lane;                           what its arithmetic is done in
//   using Fields = std::tuple<...>;       the type in which each field is kept
//   using State = Pack<vector, fields>;
//   kStatistics                           what can be made of it
//   identity(), merge(a, b), finish<statistic>(state, arguments)
//   kLoneStatistics                       optional: those of them that kernels finish themselves
//   using Element;                        optional: the type of an extreme, held in a lane's bits
//   using Total;                          optional: the same for a sum
//   kCounts                               optional: field 0 is the number of terms
//   settled(state, arguments)             optional: the lanes that no later term can change
//
// A kernel derives from `KernelDefaults` and adds:
//   using In, Lane, Algebra; kWorkPlanes;
//   scan(tile, work)                      runs its folds (loops/step.hpp) over the tile
//   close(work, lane, terms)              makes a state from their sums
//   finish_lone<statistic, To>(...)       optional: a shorter way to a lone tile's result
//   finisher(statistic, dtype)            optional: replaces `Kernel::finisher` altogether
//   reduce_column(column)                 optional: the result of a few terms, in registers

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <tuple>
#include <type_traits>

#include "cpu/loops/fold.hpp"
#include "cpu/loops/short_columns.hpp"
#include "cpu/simd/store.hpp"
#include "cpu/walk/tile.hpp"

AXISFOLD_TARGET_BEGIN

struct KernelDefaults {
  static constexpr Role kSecondRole = Role::mean;
  static constexpr bool kReadsFirst = false;
  static constexpr bool kReadsMeanPerOutput = false;
  static constexpr bool kRereads = false;
  static constexpr bool kIsLight = false;
  static constexpr int kFoldSums = kUsualFoldSums;
  /// A rare kernel saves build time by leaving lone tiles to its algebra.
  static constexpr bool kFinishesLoneTiles = true;
  // The error bounds of docs/internals/error-bounds.md rest on these two.
  static constexpr int64_t kMaxTerms = 1 << 14;
  static constexpr int64_t kMaxChain = 1 << 11;
};

/// The base of a fold whose sums combine by addition.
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
  std::byte rest[HWY_MAX_BYTES];
  for (int64_t i = 0; i < count; i += kLanes<D>) {
    store_as<To>(result(i), d, i < whole ? to + i * kSize : rest);
  }
  if (count == 1) return static_cast<void>(std::memcpy(to, rest, kSize));
  if (whole != count) std::memcpy(to + whole * kSize, rest, (count - whole) * kSize);
}

/// The type in which an algebra writes a statistic.
template <Statistic kStatistic, class A>
constexpr auto result_type() {
  constexpr core::ResultType kType = core::type_of(kStatistic);
  if constexpr (kType == core::ResultType::truth) {
    return std::uint8_t{};
  } else if constexpr (kType == core::ResultType::count || kType == core::ResultType::index) {
    return std::int64_t{};
  } else if constexpr (kType == core::ResultType::element) {
    return typename A::Element{};
  } else if constexpr (kType == core::ResultType::total && requires { typename A::Total; }) {
    return typename A::Total{};
  } else {
    return typename A::Lane{};
  }
}
template <Statistic kStatistic, class A>
using ResultOf = decltype(result_type<kStatistic, A>());

/// Calls `use.operator()<statistic>()`, with the statistic as a constant from `kStatistics`.
template <auto kStatistics, std::size_t kIndex = 0, class Use>
HWY_INLINE auto with_statistic(Statistic statistic, const Use& use) {
  constexpr Statistic kCandidate = kStatistics[kIndex];
  if (statistic == kCandidate) return use.template operator()<kCandidate>();
  if constexpr (kIndex + 1 < kStatistics.size()) {
    return with_statistic<kStatistics, kIndex + 1>(statistic, use);
  } else {
    fail_for_missing_result();
  }
}

template <class A>
concept Counts = A::kCounts;

template <class A>
concept StateSettles = requires(typename A::State state) { A::settled(state, Arguments()); };

/// What a kernel can finish straight from a lone tile.
template <class A>
constexpr auto lone_statistics() {
  if constexpr (requires { A::kLoneStatistics; }) {
    return A::kLoneStatistics;
  } else {
    return A::kStatistics;
  }
}

template <class A, class Indices = std::make_index_sequence<std::tuple_size_v<typename A::Fields>>>
struct AlgebraLoops;

template <class A, std::size_t... kField>
struct AlgebraLoops<A, std::index_sequence<kField...>> {
  using D = Full<typename A::Lane>;
  using State = typename A::State;
  template <std::size_t kIndex>
  using Field = std::tuple_element_t<kIndex, typename A::Fields>;
  /// Passed by value, so that no store can alias the pointers.
  using Pointers = Pack<std::byte*, sizeof...(kField)>;

  static HWY_INLINE Pointers pointers(const States& states) { return {states[kField]...}; }
  static HWY_INLINE State load(const Pointers& states, int64_t lane) {
    return {load_as<Field<kField>>(D(), states[kField] + lane * sizeof(Field<kField>))...};
  }
  static HWY_INLINE void store(const State& state, const Pointers& states, int64_t lane) {
    (store_as<Field<kField>>(state[kField], D(), states[kField] + lane * sizeof(Field<kField>)),
     ...);
  }

  static void clear(const States& states, int64_t count) {
    const Pointers to = pointers(states);
    for (int64_t i = 0; i < count; i += kLanes<D>) store(A::identity(), to, i);
  }

  static void merge(const States& into, const States& from, int64_t count) {
    const Pointers a = pointers(into);
    const Pointers b = pointers(from);
    for (int64_t i = 0; i < count; i += kLanes<D>) store(A::merge(load(a, i), load(b, i)), a, i);
  }

  template <Statistic kStatistic>
  static void finish(const States& states, int64_t count, const Arguments& given, std::byte* to) {
    const Arguments arguments = given;
    const Pointers from = pointers(states);
    store_results<ResultOf<kStatistic, A>>(D(), count, to, [&](int64_t i) HWY_ATTR {
      return A::template finish<kStatistic>(load(from, i), arguments);
    });
  }

  static Finisher<States> finisher(Statistic statistic) {
    return with_statistic<A::kStatistics>(statistic, []<Statistic kStatistic>() {
      return Finisher<States>{dtype_of<ResultOf<kStatistic, A>>(), finish<kStatistic>};
    });
  }

  static bool settled(const States& states, int64_t count, const Arguments& arguments) {
    const Pointers from = pointers(states);
    return holds_for_all(D(), count,
                         [&](int64_t i) HWY_ATTR { return A::settled(load(from, i), arguments); });
  }

  static constexpr Algebra assemble() {
    Algebra algebra{.fields = sizeof...(kField),
                    .field_dtypes = {source_dtype<Field<kField>>()...},
                    .state_bytes = (int64_t{sizeof(Field<kField>)} + ...),
                    .max_field_bytes = std::max({int64_t{sizeof(Field<kField>)}...}),
                    .lanes = kLanes<D>,
                    .counts = Counts<A>,
                    .clear = clear,
                    .merge = merge,
                    .settled = nullptr,
                    .finisher = finisher};
    if constexpr (StateSettles<A>) algebra.settled = settled;
    return algebra;
  }
};

template <class A>
inline constexpr Algebra kAlgebra = AlgebraLoops<A>::assemble();

template <class K>
struct KernelLoops {
  using A = typename K::Algebra;
  using D = Full<typename A::Lane>;
  using Source = typename K::In::Source;

  static void close(const Scanned& given, int64_t count, const States& states) {
    const Scanned scanned = given;  // Copies, which no store can alias.
    const auto to = AlgebraLoops<A>::pointers(states);
    for (int64_t i = 0; i < count; i += kLanes<D>) {
      AlgebraLoops<A>::store(K::close(scanned.work, i, scanned.terms), to, i);
    }
  }

  /// The state stays in registers, and the compiler drops what this statistic does not need.
  template <Statistic kStatistic, class To>
  static void finish(const Scanned& given, int64_t count, const Arguments& given_arguments,
                     std::byte* to) {
    const Planes work = given.work;
    const int64_t terms = given.terms;
    const Arguments arguments = given_arguments;
    store_results<To>(D(), count, to, [&](int64_t i) HWY_ATTR {
      if constexpr (requires {
                      K::template finish_lone<kStatistic, To>(work, i, terms, arguments);
                    }) {
        return K::template finish_lone<kStatistic, To>(work, i, terms, arguments);
      } else {
        return A::template finish<kStatistic>(K::close(work, i, terms), arguments);
      }
    });
  }

  static Finisher<Scanned> finisher(Statistic statistic, DType wanted) {
    return with_statistic<lone_statistics<A>()>(
        statistic, [wanted]<Statistic kStatistic>() -> Finisher<Scanned> {
          using To = ResultOf<kStatistic, A>;
          // The usual result of narrow floats has their dtype, and is worth a loop of its own.
          if constexpr (std::is_same_v<To, double> &&
                        core::is_narrow_float(source_dtype<Source>())) {
            if (wanted == source_dtype<Source>()) return {wanted, finish<kStatistic, Source>};
          }
          return {dtype_of<To>(), finish<kStatistic, To>};
        });
  }

  static constexpr Kernel assemble() {
    Kernel kernel{.input_count = K::In::kInputs,
                  .inputs = K::In::inputs(K::kSecondRole),
                  .reads_first = K::kReadsFirst,
                  .reads_mean_per_output = K::kReadsMeanPerOutput,
                  .lane_bytes = sizeof(typename K::Lane),
                  .work_planes = K::kWorkPlanes,
                  .fold_sums = K::kFoldSums,
                  .max_terms = K::kMaxTerms,
                  .max_chain = K::kMaxChain,
                  .rereads = K::kRereads,
                  .is_light = K::kIsLight,
                  .algebra = &kAlgebra<A>,
                  .scan = K::scan,
                  .close = close,
                  .finisher = nullptr,
                  .short_columns = nullptr};
    if constexpr (requires { &K::finisher; }) {
      kernel.finisher = K::finisher;
    } else if constexpr (K::kFinishesLoneTiles) {
      kernel.finisher = finisher;
    }
    if constexpr (ReducesColumns<K>) kernel.short_columns = reduce_short_columns<K>;
    return kernel;
  }
};

template <class K>
inline constexpr Kernel kKernel = KernelLoops<K>::assemble();

/// The same kernel, in tiles of at most `max_terms` terms.
constexpr Kernel with_max_terms(Kernel kernel, int64_t max_terms) {
  kernel.max_terms = max_terms;
  return kernel;
}

AXISFOLD_TARGET_END
