// Extremes and their indices. Both keep the greatest grade (extents/accumulation.hpp).

#include <cstdint>
#include <cstring>
#include <limits>

#include "cpu/accumulators/assemble.hpp"
#include "cpu/accumulators/best.hpp"

AXISFOLD_TARGET_BEGIN
namespace accumulators {
namespace {

constexpr std::uint64_t kSign = std::uint64_t{1} << 63;

/// How a grade becomes a result.
struct Grading {
  std::uint64_t flip;
  std::uint64_t initial;  ///< Its grade, or 0.
  std::uint64_t fill;
  bool has_initial;
  bool is_of_integers;  ///< The grades are those of 64-bit integers, not of doubles.
  bool is_signed;
};

template <class V>
HWY_INLINE V greater_grade(V a, V b) {
  return as_doubles(hn::Max(as_words(a), as_words(b)));
}

/// Grade 0 and that of a NaN both give NaN.
HWY_INLINE Real double_of(Real grade, const Grading& grading) {
  grade = greater_grade(grade, with_bits(Doubles(), grading.initial));
  return float_key(hn::Xor(grade, with_bits(Doubles(), grading.flip)));
}

/// The finishers of a `Best` whose place is the inverted index. Its extreme is a double or an
/// int64.
template <class Result>
struct BestAs : Best {
  using Element = Result;
  // The grades know which extreme they are for, so `greatest` stands for both.
  static constexpr std::array kStatistics{Statistic::greatest, Statistic::index, Statistic::some,
                                          Statistic::every};

  template <Statistic kStatistic>
  static HWY_INLINE Real finish(const State& s, const Arguments& arguments) {
    const Doubles d;
    const auto grading = arguments.own_as<Grading>();
    const Real place = hn::Or(s[kPlace], with_bits(d, grading.has_initial ? 1 : 0));
    const auto is_short = hn::Or(hn::RebindMask(d, as_words(place) == as_words(real(0))),
                                 s[kCount] < real(arguments.min_count));
    if constexpr (kStatistic == Statistic::some) return as_truth(hn::Not(is_short));
    const Real fill = with_bits(d, grading.fill);
    if constexpr (kStatistic == Statistic::index) {
      return hn::IfThenElse(is_short, fill, as_doubles(hn::Not(as_words(place))));
    }
    const Real integer = hn::Xor(greater_grade(s[kGrade], with_bits(d, grading.initial)),
                                 with_bits(d, grading.flip));
    if constexpr (std::is_integral_v<Result> && kStatistic == Statistic::greatest) {
      return hn::IfThenElse(
          is_short, fill,
          grading.is_of_integers ? integer : as_integer(double_of(s[kGrade], grading)));
    }
    Twofold<Real> value{double_of(s[kGrade], grading), real(0)};
    if (grading.is_of_integers) {
      value = grading.is_signed ? integer_value<std::int64_t>(integer)
                                : integer_value<std::uint64_t>(integer);
    }
    if constexpr (kStatistic == Statistic::every) {
      return as_truth(hn::Or(is_short, value.low == real(0)));
    }
    return hn::IfThenElse(is_short, hn::NaN(d), value.high);
  }
};

/// The greatest grade of doubles alone, after the count if `kCounted`. No double has grade 0.
template <Form kTermForm, bool kCounted>
struct Extreme : AccumulatorDefaults {
  using Algebra = Best;
  static constexpr Form kForm = kTermForm;
  static constexpr int kGrade = kCounted ? 1 : 0;
  static constexpr int kSums = kGrade + 1;
  static constexpr bool kGrades = true;

  template <class V, class Pick>
  static HWY_INLINE void add(Pack<V, kSums>& sums, const Pick& pick, const Pack<V, 1>& grade) {
    if constexpr (kCounted) count_in(sums[0], pick);
    sums[kGrade] = greater_grade(sums[kGrade], pick.or_zero(grade[0]));
  }
  template <class V>
  static HWY_INLINE Pack<V, kSums> combine(Pack<V, kSums> a, const Pack<V, kSums>& b) {
    if constexpr (kCounted) a[0] = a[0] + b[0];
    a[kGrade] = greater_grade(a[kGrade], b[kGrade]);
    return a;
  }
  static HWY_INLINE Best::State close(const Pack<Real, kSums>& sums) {
    return {kCounted ? sums[0] : real(0), sums[kGrade], sums[kGrade]};
  }
  static HWY_INLINE Pack<Real, kSums> open(const Best::State& state) {
    return leading<kSums>(state);
  }
};

template <Form kTermForm>
struct FloatExtreme : Extreme<kTermForm, true> {
  static HWY_INLINE Real finish(const Pack<Real, 2>& sums, Statistic /*statistic*/,
                                const Arguments& arguments) {
    return double_of(sums[1], arguments.own_as<Grading>());
  }
};

template <class T, bool kSeeksLeast>
void dilate(std::byte* elements, int64_t middle, int64_t last, int64_t count) {
  const Full<T> d;
  const auto extreme = [](auto a, auto b)
                           HWY_ATTR { return kSeeksLeast ? hn::Min(a, b) : hn::Max(a, b); };
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; i += kLanes<Full<T>>) {
    std::byte* const at = elements + i * sizeof(T);
    const auto others =
        extreme(load_bytes(d, at + middle * sizeof(T)), load_bytes(d, at + last * sizeof(T)));
    store_bytes(extreme(load_bytes(d, at), others), d, at);
  }
}

template <class... T>
void offer_dilation(Accumulation& extreme, DType x, bool seeks_least) {
  const auto offer = [&]<class U>(U) {
    extreme.dilate = seeks_least ? dilate<U, true> : dilate<U, false>;
    extreme.neutral = seeks_least ? std::numeric_limits<U>::max() : std::numeric_limits<U>::min();
  };
  ((x == dtype_of<T>() ? offer(T{}) : void()), ...);
}

const Accumulator& of_doubles(const Signature& signature, bool is_narrow) {
  if (!signature.extent.moves()) {
    return is_narrow ? kForGroups<Extreme<Form::narrow, false>>
                     : kForGroups<Extreme<Form::wide, false>>;
  }
  if (!core::is_float(signature.result)) return kForWindows<Extreme<Form::wide, true>>;
  return is_narrow ? kForWindows<FloatExtreme<Form::narrow>>
                   : kForWindows<FloatExtreme<Form::wide>>;
}

/// `initial` has the bits of what is graded.
Accumulation graded(const Signature& signature, const Accumulator& accumulator, bool seeks_least,
                    std::optional<std::uint64_t> initial) {
  Accumulation best = core::is_float(signature.result)
                          ? accumulation<BestAs<double>>(signature, accumulator)
                          : accumulation<BestAs<std::int64_t>>(signature, accumulator);
  const bool is_of_integers =
      accumulator.form == Form::graded && core::is_long_integer(signature.x());
  const bool is_signed = !is_of_integers || signature.x() == DType::int64;
  best.rule.flip = (is_signed ? kSign : 0) ^ (seeks_least ? ~std::uint64_t{0} : 0);
  best.rule.has_indices = best.statistic == Statistic::index;
  if (!best.rule.has_indices) best.statistic = Statistic::greatest;
  std::uint64_t grade = initial ? *initial ^ best.rule.flip : 0;
  if (initial && !is_of_integers) {
    const auto value = with_bits(Single<double>(), *initial);
    const bool is_skipped = best.rule.skips_nan && hn::AllFalse(Single<double>(), is_number(value));
    grade = is_skipped ? 0 : hn::GetLane(as_words(grade_of(value, best.rule.flip, false)));
  }
  best.arguments =
      Arguments::of(signature, Grading{best.rule.flip, grade, fill_bits(signature),
                                       initial.has_value(), is_of_integers, is_signed});
  return best;
}

}  // namespace

const Accumulator& best_accumulator() { return kForAll<Best>; }

Accumulation extremes(const Signature& signature) {
  const DType x = signature.x();
  const bool is_long = core::is_long_integer(x);
  std::optional<std::uint64_t> initial;
  if (signature.scalars.initial) {
    const std::uint64_t element = element_bits(*signature.scalars.initial, x);
    initial = element;
    if (!is_long) {
      converter(DType::float64, x)(reinterpret_cast<std::byte*>(&*initial),
                                   reinterpret_cast<const std::byte*>(&element), 1);
    }
  }
  const bool seeks_least = signature.row().results[0] == Statistic::least;
  Accumulation extreme =
      graded(signature, is_long ? best_accumulator() : of_doubles(signature, fits_float32(x)),
             seeks_least, initial);
  if (initial) return extreme;
  offer_dilation<std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t,
                 std::uint32_t>(extreme, x, seeks_least);
  return extreme;
}

Accumulation first_least(const Signature& signature) {
  return graded(signature, best_accumulator(), true, std::nullopt);
}

Accumulation first_greatest(const Signature& signature) {
  return graded(signature, best_accumulator(), false, std::nullopt);
}

Accumulation greatest_magnitude(const Signature& signature) {
  Accumulation norm = graded(signature, of_doubles(signature, false), false, 0);
  norm.rule.map = TermRule::Map::magnitude;
  return norm;
}

}  // namespace accumulators
AXISFOLD_TARGET_END
