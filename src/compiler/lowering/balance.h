// Changes a layer's queries and keys so that they lose less in int8, and give the same attention.
//
// A score is unchanged if the query is multiplied by a matrix and the key by its inverse transpose,
// as long as that matrix commutes with RoPE. Training leaves this freedom unused: a key can be huge
// where its query is tiny. Rounding costs the product of their lengths, which is least when the two
// spread alike in every direction.
#pragma once

#include "base/support/thread_pool.h"
#include "formats/model/model.h"

namespace dtrans::compiler {

/// With QK norm, this balances the gains of each RoPE pair. With partial RoPE and biases, as in
/// Pythia, it balances the part of each head that does not rotate. The layer then holds both
/// matrices in memory. No model of the first release has either feature, so their logits stay as
/// released.
model::Layer with_balanced_keys(const model::Model& model, std::size_t layer, ThreadPool& pool);

}  // namespace dtrans::compiler
