network:
  activations: [relu, relu, tanh]
