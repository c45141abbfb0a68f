#include "support/layer_check.h"

// Sizes are odd on purpose, so that every kernel meets partial vectors and partial tiles.

namespace dusknet {
namespace {

// clang-format off
TEST(Layers, NarrowRowsAreJoinedIntoFullVectors) {
    check_layers({3, 11, 9}, "[convolutional] filters=4 batch_normalize=1 activation=tanh [convolutional] filters=24 batch_normalize=1 activation=linear [convolutional] filters=4 batch_normalize=1 activation=tanh [shortcut] from=1");
}

TEST(Layers, Connected) {
    check_layers({37, 1, 1}, "[connected] output=71 activation=linear", 13);
    check_layers({3, 4, 5}, "[connected] output=9 activation=relu");
    check_layers({19, 1, 1}, "[connected] output=5", 1);
    check_layers({5, 3, 2}, "[connected] output=21 batch_normalize=1 activation=leaky", 7);
}

TEST(Layers, NormalizationOfOneValueLeavesTheRollingStatistics) {
    check_layers({4, 1, 1}, "[connected] output=3 batch_normalize=1 activation=tanh", 1);
}

TEST(Layers, Rnn) {
    check_layers({5, 1, 4}, "[rnn] output=7 hidden=19 activation=tanh shortcut=1");
    check_layers({5, 2, 2}, "[rnn] output=6 activation=linear logistic=1");
    check_layers({5, 1, 3}, "[rnn] output=7 activation=leaky batch_normalize=1 epsilon=0.01", 6);
}

TEST(Layers, Gru) {
    check_layers({5, 1, 4}, "[gru] output=19 [gru] output=3 tanh=1 weights_order=pjreddie");
    check_layers({5, 1, 3}, "[gru] output=5 batch_normalize=1 epsilon=0.01 [shortcut] from=0", 6);
}

TEST(Layers, Lstm) {
    check_layers({5, 1, 4}, "[lstm] output=19 [lstm] output=3 weights_order=pjreddie");
    check_layers({5, 1, 3}, "[lstm] output=6 batch_normalize=1 epsilon=0.01", 6);
}

TEST(Layers, Activations) {
    for (const std::string activation : {"linear", "relu", "leaky", "logistic", "tanh"}) {
        check_layers({3, 5, 4}, "[convolutional] filters=19 activation=" + activation);
        check_layers({3, 5, 4}, "[convolutional] filters=19 batch_normalize=1 activation=" + activation);
    }
}

TEST(Layers, ActivationsThatKeepTheirInput) {
    // The upsampling spreads the values far enough to meet every piece of each function.
    for (const std::string activation : {"relie", "revleaky", "loggy", "ramp", "elu", "selu", "relu6", "hardtan", "lhtan", "plse", "stair", "swish", "mish", "hard_mish", "gelu", "exact_gelu", "hard_sigmoid", "hard_swish", "normalize_channels", "normalize_channels_softmax", "normalize_channels_softmax_maxval"}) {
        check_layers({19, 2, 3}, "[upsample] stride=1 scale=4 [activation] activation=" + activation, 2);
    }
    for (const std::string activation : {"relie", "mish", "hard_swish", "normalize_channels_softmax"}) {
        check_layers({3, 5, 4}, "[convolutional] filters=19 activation=" + activation);
        check_layers({5, 3, 4}, "[convolutional] filters=5 batch_normalize=1 activation=" + activation + " [shortcut] from=0");
        check_layers({5, 1, 1}, "[connected] output=5 batch_normalize=1 [shortcut] from=0 activation=" + activation, 6);
    }
}

TEST(Layers, ClippedActivationsAreAppliedWithinAConvolution) {
    for (const std::string activation : {"relu6", "hard_swish"}) {
        check_layers({3, 3, 4}, "[upsample] stride=1 scale=9 [convolutional] filters=19 activation=" + activation, 2);
    }
}

TEST(Layers, ActivationsOfLargeValuesStayFinite) {
    for (const std::string activation : {"swish", "mish", "gelu", "exact_gelu", "selu"}) {
        check_layers({19, 2, 3}, "[upsample] stride=1 scale=100 [activation] activation=" + activation, 2);
    }
}

TEST(Layers, BatchNorm) {
    check_layers({19, 3, 5}, "[activation] activation=tanh [batchnorm]");
    check_layers({5, 3, 4}, "[activation] activation=tanh [batchnorm] [shortcut] from=0 activation=leaky");
}

TEST(Layers, NormalizationWithEpsilonAndActivation) {
    check_layers({5, 3, 4}, "[activation] activation=tanh [batchnorm] epsilon=0.3 activation=relu");
    check_layers({5, 3, 4}, "[activation] activation=tanh [batchnorm] activation=swish");
    check_layers({3, 5, 4}, "[convolutional] filters=7 batch_normalize=1 epsilon=0.5");
}

TEST(Layers, WindowsThatAreNotSquare) {
    check_layers({3, 6, 9}, "[convolutional] filters=17 size_x=7 pad=1 batch_normalize=1");
    check_layers({5, 9, 6}, "[convolutional] filters=5 groups=5 size_y=5 size_x=3 pad=1 stride_y=2");
    check_layers({3, 7, 8}, "[maxpool] size_y=3 size_x=2 stride=2");
    check_layers({3, 7, 8}, "[local_avgpool] size_y=2 size_x=5");
}

TEST(Layers, PaddingThatIsNotEven) {
    check_layers({3, 8, 6}, "[convolutional] filters=5 size=3 stride=2 padding_bottom=1 padding_right=1");
    check_layers({5, 8, 6}, "[convolutional] filters=5 groups=5 size=5 stride=2 padding=2 padding_top=1 padding_left=1");
    check_layers({33, 8, 9}, "[convolutional] filters=33 size=3 padding_top=2 padding_right=1");
    check_layers({3, 4, 5}, "[convolutional] filters=4 padding_bottom=1");
    check_layers({3, 1, 1}, "[convolutional] filters=4 size=2 padding_bottom=1 padding_right=1");
    check_layers({3, 9, 8}, "[convolutional] filters=4 size=3 dilation=2 padding_top=1 padding_bottom=0 padding_right=3");
    check_layers({3, 8, 6}, "[maxpool] size=3 stride=2 padding=0 padding_bottom=1 padding_left=2");
}

TEST(Layers, Convolutional) {
    check_layers({1, 9, 7}, "[convolutional] filters=17 size=3 pad=1 activation=relu");
    check_layers({3, 13, 11}, "[convolutional] filters=5 size=7 stride=2 pad=1 batch_normalize=1 activation=leaky");
    check_layers({5, 8, 9}, "[convolutional] filters=7 size=2 stride=3 padding=2 activation=tanh");
    check_layers({6, 5, 7}, "[convolutional] filters=35 size=1 stride=2 activation=linear");
    check_layers({2, 4, 4}, "[convolutional] filters=3 size=4");
    check_layers({2, 1, 1}, "[convolutional] filters=3 size=1 padding=2");
    check_layers({4, 9, 8}, "[convolutional] filters=6 size=3 pad=1 dilation=2 stride_x=2");
    check_layers({33, 7, 9}, "[convolutional] filters=34 size=3 pad=1 batch_normalize=1 activation=tanh");
}

TEST(Layers, GroupedConvolutional) {
    check_layers({6, 5, 7}, "[convolutional] filters=9 groups=3 size=3 pad=1 stride=2 batch_normalize=1");
    check_layers({6, 5, 7}, "[convolutional] filters=4 groups=2 activation=leaky");
    check_layers({3, 5, 7}, "[convolutional] filters=6 groups=3 size=3");
    check_layers({21, 6, 7}, "[convolutional] filters=21 groups=21 size=3 pad=1 batch_normalize=1 activation=relu");
    check_layers({5, 9, 8}, "[convolutional] filters=5 groups=5 size=5 pad=1 stride=2 activation=tanh");
}

TEST(Layers, MaxPool) {
    check_layers({19, 6, 8}, "[maxpool] size=2 stride=2");
    check_layers({35, 7, 5}, "[maxpool] stride=2");
    check_layers({3, 5, 6}, "[maxpool] size=2 stride=1");
    check_layers({5, 9, 8}, "[maxpool] size=3 stride=2 padding=2");
    check_layers({5, 9, 8}, "[maxpool] size=2 stride=3 padding=0");
    check_layers({2, 4, 5}, "[maxpool] size=9 stride=1 stride_x=2");
}

TEST(Layers, AveragePool) {
    check_layers({37, 5, 3}, "[avgpool]");
    check_layers({69, 5, 7}, "[avgpool]", 2);
}

TEST(Layers, GlobalMaxPool) {
    check_layers({19, 5, 3}, "[global_maxpool]");
}

TEST(Layers, ChannelShuffle) {
    check_layers({38, 2, 3}, "[channel_shuffle] groups=2");
    check_layers({12, 2, 3}, "[channel_shuffle] groups=3 [route] layers=0,1");
}

TEST(Layers, LocalAveragePool) {
    check_layers({19, 6, 8}, "[local_avgpool] stride=2");
    check_layers({3, 7, 5}, "[local_avgpool] size=4 stride=2 stride_x=1");
    check_layers({3, 9, 8}, "[local_avgpool] size=2 stride=3 padding=0");
    check_layers({19, 4, 5}, "[local_avgpool] size=3 count_padding=1");
}

TEST(Layers, Upsample) {
    check_layers({19, 3, 2}, "[upsample]");
    check_layers({3, 2, 3}, "[upsample] stride=3 scale=0.5");
    check_layers({5, 6, 4}, "[upsample] stride=-2 scale=3");
}

TEST(Layers, Reorg) {
    check_layers({8, 4, 6}, "[reorg] stride=2");
    check_layers({9, 3, 6}, "[reorg] stride=3");
    check_layers({3, 4, 6}, "[reorg3d] stride=2");
}

TEST(Layers, Crop) {
    check_layers({3, 8, 9}, "[crop] crop_height=5 crop_width=4 flip=1", 7);
    check_layers({3, 4, 5}, "[crop] crop_height=4 crop_width=2 noadjust=1");
}

TEST(Layers, ScaleChannelsAndSam) {
    check_layers({19, 3, 4}, "[avgpool] [convolutional] filters=19 [scale_channels] from=0");
    check_layers({5, 3, 4}, "[convolutional] filters=1 [scale_channels] from=0 scale_wh=1 activation=swish");
    check_layers({5, 3, 4}, "[convolutional] filters=5 [sam] from=-2 activation=leaky [sam] from=-1");
}

TEST(Layers, YoloAndRegion) {
    check_layers({16, 3, 5}, "[yolo] classes=3 num=3 mask=0,2 anchors=1,2,3,4,5,6 scale_x_y=1.2");
    check_layers({7, 3, 5}, "[yolo] classes=2 anchors=1,2 new_coords=1 scale_x_y=2");
    check_layers({16, 3, 5}, "[region] classes=3 num=2 anchors=1,2,3,4 softmax=1");
    check_layers({8, 3, 5}, "[region] classes=3 anchors=1,2");
}

TEST(Layers, ShortcutFromSeveralLayers) {
    check_layers({5, 4, 6}, "[convolutional] filters=3 [convolutional] filters=4 stride=2 [shortcut] from=0,1,2 activation=tanh");
}

TEST(Layers, WeightedShortcut) {
    const std::string terms = "[convolutional] filters=3 [convolutional] filters=4 [shortcut] from=0,1 ";
    check_layers({5, 3, 4}, terms + "weights_type=per_feature");
    check_layers({5, 3, 4}, terms + "weights_type=per_layer weights_normalization=softmax activation=mish");
    check_layers({5, 3, 4}, terms + "weights_type=per_channel weights_normalization=relu activation=leaky");
}

TEST(Layers, Shortcut) {
    check_layers({19, 4, 5}, "[convolutional] filters=19 activation=tanh [shortcut] from=0 activation=leaky");
    check_layers({5, 4, 5}, "[shortcut] from=-1 activation=logistic");
    check_layers({5, 4, 5}, "[convolutional] filters=5 [shortcut] from=-2 alpha=0.5 beta=-2");
}

TEST(Layers, ShortcutBetweenUnequalShapes) {
    check_layers({3, 4, 6}, "[convolutional] filters=7 [shortcut] from=-2 activation=relu");
    check_layers({7, 8, 6}, "[convolutional] filters=3 stride=2 [shortcut] from=-2 alpha=3");
    check_layers({3, 7, 7}, "[convolutional] filters=5 stride=2 [shortcut] from=-2");
    check_layers({3, 6, 8}, "[convolutional] filters=4 stride=2 [route] layers=0 [shortcut] from=1");
}

TEST(Layers, ShortcutFusedByTheLayerBefore) {
    check_layers({19, 5, 6}, "[convolutional] filters=19 size=3 pad=1 batch_normalize=1 activation=linear [shortcut] from=-2 activation=relu");
    check_layers({33, 8, 9}, "[convolutional] filters=33 size=3 pad=1 batch_normalize=1 activation=leaky [shortcut] from=-2");
    check_layers({5, 3, 4}, "[convolutional] filters=5 groups=5 batch_normalize=1 activation=tanh [dropout] [shortcut] from=-3 activation=logistic");
    check_layers({5, 1, 1}, "[connected] output=5 batch_normalize=1 [shortcut] from=0 activation=tanh [shortcut] from=0", 6);
    check_layers({4, 6, 6}, "[convolutional] filters=7 stride=2 batch_normalize=1 [route] layers=0 [convolutional] filters=7 size=3 pad=1 stride=2 batch_normalize=1 [shortcut] from=1 activation=relu");
}

TEST(Layers, ShortcutFusedByALinearLayer) {
    check_layers({19, 3, 4}, "[convolutional] filters=19 activation=linear [shortcut] from=0");
    check_layers({5, 1, 1}, "[connected] output=5 activation=linear [shortcut] from=0 activation=tanh");
}

TEST(Layers, LayerNorm) {
    check_layers({19, 5, 8}, "[layernorm]");
    check_layers({32, 2, 3}, "[layernorm] epsilon=0.1 [shortcut] from=0");
}

TEST(Layers, PositionAndToken) {
    check_layers({5, 3, 4}, "[position] [shortcut] from=0 [token] index=-2");
    check_layers({8, 3, 2}, "[position] class_token=1 init_value=1");
    check_layers({8, 3, 2}, "[token] [route] layers=0 [token] index=4 [route] layers=1,3");
}

TEST(Layers, Attention) {
    check_layers({30, 3, 4}, "[attention] heads=5");
    check_layers({96, 1, 7}, "[attention] heads=2 causal=1 [route] layers=0,1");
    check_layers({201, 1, 3}, "[attention]");
    check_layers({3, 1, 1}, "[attention] causal=1");
}

TEST(Layers, AttentionOverSeveralTiles) {
    check_layers({12, 10, 15}, "[attention] heads=2", 1);
    check_layers({9, 1, 261}, "[attention] causal=1", 1);
    check_layers({6, 1, 99}, "[attention] causal=1", 2);
}

TEST(Layers, ShortcutFromALayerThatOthersRead) {
    check_layers({5, 3, 4}, "[convolutional] filters=5 batch_normalize=1 [shortcut] from=0 activation=relu [route] layers=-1,-2");
}

TEST(Layers, Route) {
    check_layers({3, 4, 5}, "[convolutional] filters=18 [route] layers=-1,0,-1");
    check_layers({6, 4, 5}, "[convolutional] filters=9 [route] layers=0,1 groups=3 group_id=1");
    check_layers({3, 4, 5}, "[convolutional] filters=2 [route] layers=0 [route] layers=-1 [maxpool] size=2");
}

TEST(Layers, GradientsOfBranchesAddUp) {
    check_layers({5, 6, 6}, "[maxpool] size=3 [route] layers=0 [dropout] [route] layers=0 [softmax] [route] layers=0 [convolutional] filters=3 size=3 pad=1 [route] layers=0,1,3,5,7");
    check_layers({5, 4, 4}, "[avgpool] [route] layers=0 [connected] output=3 [route] layers=0 [convolutional] filters=2 stride=4 [route] layers=0 [avgpool] [route] layers=1,3,5,7");
}

TEST(Layers, GradientsOfRearrangedBranchesAddUp) {
    check_layers({4, 4, 4}, "[reorg] stride=2 [route] layers=0 [upsample] stride=-2 [route] layers=0 [crop] crop_height=2 crop_width=2 [route] layers=0 [local_avgpool] stride=2 [route] layers=0 [upsample] [maxpool] stride=4 [route] layers=0 [activation] activation=gelu [maxpool] stride=2 [route] layers=0 [reorg3d] stride=2 [route] layers=1,3,5,7,10,13,15");
}

TEST(Layers, Dropout) {
    check_layers({7, 3, 5}, "[dropout]");
    check_layers({7, 3, 5}, "[dropout] probability=0.125 [dropout] probability=0");
}

TEST(Layers, Softmax) {
    check_layers({301, 1, 1}, "[softmax]");
    check_layers({4, 3, 2}, "[softmax] groups=3 temperature=2");
    check_layers({4, 3, 2}, "[softmax] groups=2 temperature=0.5 [connected] output=3");
}

TEST(Layers, CostAfterSoftmaxIsCrossEntropyOnce) {
    check_layers({11, 1, 1}, "[softmax] [cost] type=sse");
}

TEST(Layers, AuxiliaryLossesAddUp) {
    check_layers({5, 1, 1}, "[connected] output=4 [softmax] auxiliary=1 [route] layers=0 [connected] output=4 [softmax]");
    check_layers({5, 2, 1}, "[cost] type=l1 scale=0.5 auxiliary=1 [cost] auxiliary=1 [convolutional] filters=5 [cost]");
    check_layers({5, 1, 1}, "[softmax] [cost] auxiliary=1 scale=0.3 [route] layers=0 [softmax] temperature=2");
}

TEST(Layers, Cost) {
    check_layers({7, 3, 2}, "[cost] scale=3");
    check_layers({7, 3, 2}, "[cost] type=masked");
    check_layers({7, 3, 2}, "[cost] type=smooth");
    check_layers({7, 3, 2}, "[cost] type=L1");
}
// clang-format on

}  // namespace
}  // namespace dusknet
