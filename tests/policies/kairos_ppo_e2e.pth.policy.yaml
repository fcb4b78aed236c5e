network:
  activations: [tanh, tanh, softmax]
