network:
  activations: [relu, relu, softmax]
