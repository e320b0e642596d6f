#include "scenarios/model_script.h"

namespace retrial {
namespace {

ModelTurn ReadModelTurn(const Yaml& yaml) {
  const std::string hint = "write {call: refund, arguments: {order: A-1}} or {say: Done}";
  if (!yaml.IsMap()) yaml.ThrowError("a turn of the model must be a map", hint);
  yaml.RequireKnownKeys({"when", "call", "arguments", "say"});
  const Yaml call = yaml["call"];
  const Yaml say = yaml["say"];
  if (static_cast<bool>(call) == static_cast<bool>(say)) {
    yaml.ThrowError("a turn of the model needs either 'call' or 'say'", hint);
  }
  ModelTurn turn;
  if (yaml["when"]) turn.prompt_filter = yaml["when"].GetText();
  if (call) turn.tool = call.GetNonEmptyText();
  if (say)
    turn.response_content =
        say.IsMap() || say.IsList() ? say.ToJsonValue() : boost::json::value(say.GetText());
  if (const Yaml arguments = yaml["arguments"]) {
    if (!call || !arguments.IsMap())
      arguments.ThrowError("'arguments' must be a map beside 'call'", hint);
    turn.arguments = arguments.ToJsonValue().as_object();
  }
  return turn;
}

}  // namespace

ModelScript ReadModelScript(const Yaml& yaml) {
  ModelScript script;
  for (const Yaml& turn : yaml.GetItems()) script.push_back(ReadModelTurn(turn));
  return script;
}

}  // namespace retrial
