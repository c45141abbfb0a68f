#pragma once

#include "network/model.h"

namespace dusknet {

/// Adds layers to the cfg of a network that ends with [detect], just before that head. A method
/// that adds one returns its number, and each reads the one before unless it is told otherwise.
class NewBranch {
public:
    explicit NewBranch(const Model& model);

    /// Gives each level a small tower that ends with that many channels, and lists those in a key
    /// of the head.
    void add_to_levels(const std::string& key, Index channels);

    /// Goes back to what the finest level's boxes and scores are made from.
    Index route_to_finest_level();

    /// The last layer whose grid is twice as fine as that level's, if there is one.
    std::optional<Index> finer_layer() const;

    Index add(const std::string& type,
              std::initializer_list<std::pair<const char*, std::string>> keys);

    /// With batch normalization and a ReLU.
    Index add_hidden(Index filters, Index size);

    /// Without those. It is named after `key`.
    Index add_last(const std::string& key, Index filters, Index size, double init_value);

    void list_in_head(const std::string& key, const std::vector<Index>& layers);

    /// Unless the user has given that key.
    void set_in_net(const std::string& key, const std::string& value);

    Cfg finish();

private:
    std::vector<Index> layers_in(std::string_view key);
    std::string references_to(const std::vector<Index>& layers);
    Index route_to_level(size_t level);
    size_t finest_level() const;

    const Architecture& network_;
    Cfg cfg_;  // without the head
    Section head_;
    std::vector<Index> boxes_;
    std::vector<Index> scores_;
    std::string rate_;  // of the new layers, as a factor
};

}  // namespace dusknet
