#pragma once

#include "mock/dialects/responses.h"

namespace retrial::dialects {

// Heuristics that locate records in request and response bodies, by common API conventions.

/// Returns `orderid` for `orderId`, `order_id` and `Order-ID`.
std::string NormalizeFieldName(std::string_view name);

/// Returns the resource that a path or name refers to, without verbs, ids or plural suffix: `order`
/// for `/v1/orders/7`, `orders.list` and `createOrder`.
std::string GetResourceName(std::string_view path);

/// Returns the record's id field, or null if `record` has none.
const json::key_value_pair* FindIdField(const json::value& record, std::string_view resource_name);
/// Returns the id as text, or an empty string if `record` has none.
std::string GetRecordId(const json::value& record, std::string_view resource_name);
/// Returns the record inside `body`, or `body` itself if none is found.
json::value& UnwrapRecord(json::value& body, std::string_view resource_name);
/// Returns the array of records in `body`, or null if it is a single record or has no array.
json::array* FindRecordList(json::value& body, std::string_view resource_name);
/// Returns the fields of the request body, without any wrapper.
json::object GetRequestFields(const Request& request);
/// Whether the client chose this id, in the path or the body.
bool IsClientSuppliedId(const Request& request, const std::string& id);
/// Copies each of `request_fields` that `record` also has into `record`.
void EchoRequestFields(const json::object& request_fields, json::value& record);

/// Parses a string `value` as a number or boolean if `example` is one. Forms and paths have only
/// strings.
json::value ConvertToTypeOf(const json::value& example, const json::value& value);

}  // namespace retrial::dialects
