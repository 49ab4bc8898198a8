#pragma once

// Tables of C calls, each with the status and the message that it must give.

#include <gtest/gtest.h>

#include <initializer_list>
#include <string>

#include "cann/client.hpp"

namespace client {

struct StatusRow {
  const char* call;
  int status;
  std::string message;
  int expected_status;
  const char* expected_words;  ///< "" if there must be no message.
};

/// The rows of a braced list run in order, so one may depend on those above it.
#define ROW(call, status, words) \
  ::client::StatusRow { #call, static_cast<int>(call), ::client::take_message(), status, words }

inline void expect_rows(std::initializer_list<StatusRow> rows) {
  for (const StatusRow& row : rows) {
    const bool message_fits = *row.expected_words == '\0'
                                  ? row.message.empty()
                                  : row.message.find(row.expected_words) != std::string::npos;
    EXPECT_TRUE(row.status == row.expected_status && message_fits)
        << row.call << " gave " << row.status << " and \"" << row.message << '"';
  }
}

}  // namespace client
