network:
  activations: [relu, relu, relu, sigmoid]
