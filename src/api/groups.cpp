#include "api/groups.hpp"

#include <utility>

#include "api/encoding.hpp"
#include "api/extents.hpp"
#include "axisfold/reductions.hpp"
#include "core/checks.hpp"
#include "core/memory.hpp"

namespace axisfold {

detail::Encoded::Encoded(const Dims& shape)
    : codes(core::zeros<std::int64_t>(core::element_count(shape))), view(codes, shape) {}

Groups::Groups(std::shared_ptr<const detail::Encoded> encoded) : encoded_(std::move(encoded)) {}

Groups Groups::from_keys(std::initializer_list<View> keys) {
  if (keys.size() == 0) core::fail("groups need at least one key");
  const View& first = *keys.begin();
  const auto groups = std::make_shared<detail::Encoded>(first.shape());
  const std::vector elements = api::encode(keys, nullptr, groups->codes.data(), false).elements;
  groups->count = std::ssize(elements);
  for (const View& key : keys) {
    const std::int64_t bytes = groups->count * size_of(key.dtype());
    std::byte* const values = groups->key_bytes.emplace_back(core::zeros<std::byte>(bytes)).data();
    api::take(key, elements, values);
    groups->keys.push_back(View::from_bytes(values, key.dtype(), {groups->count},
                                            {size_of(key.dtype())}, key.byte_order()));
  }
  groups->survey = api::survey_of(groups->view);
  return Groups(groups);
}

Groups Groups::from_codes(const View& codes, std::optional<std::int64_t> count) {
  const std::int64_t fewest = api::survey_of(codes)->largest_code + 1;
  api::check_groups(fewest, count.value_or(fewest));
  const auto groups = std::make_shared<detail::Encoded>(codes.shape());
  detail::sum_wrapping(codes, {groups->codes, codes.shape()}, {.axes = Axes::none()});
  groups->count = count.value_or(fewest);
  groups->survey = api::survey_of(groups->view);
  return Groups(groups);
}

std::int64_t Groups::size() const { return encoded_->count; }

const View& Groups::codes() const { return encoded_->view; }

std::span<const View> Groups::keys() const { return encoded_->keys; }

}  // namespace axisfold
