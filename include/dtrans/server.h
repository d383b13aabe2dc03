// OpenAI's API over HTTP. docs/server.md has the routes and the limits.
#pragma once

#include "dtrans/batch.h"

namespace dtrans {

struct ServerOptions {
  std::string host = "127.0.0.1";
  std::uint16_t port = 8080;  ///< 0 picks a free one.
  /// Requests must bear it. Beyond loopback it is needed, unless `allows_no_key` is set.
  std::string api_key = {};
  bool allows_no_key = false;
  std::vector<std::string> allowed_hosts = {};    ///< More names by which clients may call it.
  std::vector<std::string> allowed_origins = {};  ///< Other sites whose pages may use it.
  std::string model_name = {};                    ///< By default, the name that was loaded.

  /// For requests that do not say. By default, `default_sampling`. Its seed is not used.
  std::optional<Sampling> sampling = {};
  TemplateOptions templating = {};

  std::size_t batch_size = 0;  ///< As in `BatchOptions`.
  /// Positions that the prefix cache keeps after their requests have ended. 0 turns it off.
  std::size_t cache_tokens = 16384;
  std::size_t most_queued = 1024;  ///< Choices that may wait for their turn.
  std::size_t most_connections = 256;
  /// How long a client may take to send a request, or to read more of a reply.
  double idle_seconds = 30;

  SessionOptions session = {};
  ClusterOptions cluster = {};
  /// With ranks, their records go into a folder of this name plus `.state`, which other hosts must
  /// share, and `diagnose` takes this name. By default, they go into a temporary one.
  std::filesystem::path records = {};

  /// Called once, on the calling thread, when requests can be answered.
  std::function<void(const std::string& url)> on_listening = nullptr;
  Monitor monitor = {};
};

/// OpenAI's defaults, with what the model's generation_config.json asks for in their place.
DTRANS_API Sampling default_sampling(const Model& model);

/// Serves until `Monitor::cancel` is set, and returns once the open requests have been answered.
DTRANS_API void serve(const Model& model, const ServerOptions& options = {});

}  // namespace dtrans
