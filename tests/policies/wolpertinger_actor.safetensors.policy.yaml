network:
  activations: [relu, relu, softsign]
