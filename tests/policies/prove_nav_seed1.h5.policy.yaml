network:
  head: dueling
