network:
  activations: [relu, relu, linear]
