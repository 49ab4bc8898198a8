// nancount. Whether an element is a number is asked of its bits, in a lane of its own size.

#include <cstdint>
#include <type_traits>

#include "cpu/bit_range.hpp"
#include "cpu/kernels/terms.hpp"

AXISFOLD_TARGET_BEGIN
namespace {

struct Count {
  using Lane = std::int64_t;
  using Fields = std::tuple<Lane>;
  using State = Pack<hn::Vec<Full<Lane>>, 1>;
  static constexpr std::array kStatistics{Statistic::count};

  static HWY_INLINE State identity() { return {hn::Zero(Full<Lane>())}; }
  static HWY_INLINE State merge(State a, State b) { return {a[0] + b[0]}; }
  template <Statistic>
  static HWY_INLINE auto finish(State state, const Arguments& /*arguments*/) {
    return state[0];
  }
};

template <class Word, class Selection>
struct CountNumbers : KernelDefaults, Additive {
  using Algebra = Count;
  using In = Reads<Word, Selection>;
  using Lane = std::conditional_t<sizeof(Word) == 1, std::uint16_t, Word>;
  using Signed = std::make_signed_t<Lane>;
  static constexpr int kContexts = 0, kSums = 1, kWorkPlanes = 1;
  static constexpr int64_t kMaxTerms = 1 << 15;
  static constexpr int64_t kMaxChain = 1 << 12;

  // The range starts at 0, and its mask clears the sign.
  explicit CountNumbers(const Arguments& arguments)
      : mask(static_cast<Signed>(arguments.own_as<BitRange>().mask)),
        end(static_cast<Signed>(arguments.own_as<BitRange>().span + 1)) {}

  template <class V, class Pick>
  HWY_INLINE void step(Pack<V, 1>& count, const Pack<V, 0>& /*context*/, const Pick& pick,
                       V bits) const {
    const hn::DFromV<V> d;
    const hn::RebindToSigned<decltype(d)> ints;
    const auto is_number =
        hn::And(hn::BitCast(ints, bits), hn::Set(ints, mask)) < hn::Set(ints, end);
    if constexpr (kHasMaskRegisters) {
      count[0] =
          hn::IfThenElse(hn::RebindMask(d, is_number), pick.add(count[0], hn::Set(d, 1)), count[0]);
    } else {
      count[0] = count[0] - pick.or_zero(hn::BitCast(d, hn::VecFromMask(ints, is_number)));
    }
  }

  static void scan(Tile& tile, Planes work) { tile.fold(kFold<CountNumbers>, work, work); }
  static HWY_INLINE Algebra::State close(Planes work, int64_t lane, int64_t /*terms*/) {
    return {load_as<Lane>(Full<std::int64_t>(), work.base + lane * sizeof(Lane))};
  }

  Signed mask;
  Signed end;
};

template <class Selection>
const Kernel* count_of_numbers(DType x) {
  if (size_of(x) == 1) return &kKernel<CountNumbers<std::uint8_t, Selection>>;
  if (size_of(x) == 2) return &kKernel<CountNumbers<std::uint16_t, Selection>>;
  if (size_of(x) == 4) return &kKernel<CountNumbers<std::uint32_t, Selection>>;
  return &kKernel<CountNumbers<std::uint64_t, Selection>>;
}

}  // namespace

Choice numbers(const Signature& signature) {
  const DType x = signature.x();
  return {signature.has(Role::where) ? count_of_numbers<SelectMasked>(x)
                                     : count_of_numbers<SelectAll>(x),
          Arguments::of(signature, number_range(x))};
}

AXISFOLD_TARGET_END
