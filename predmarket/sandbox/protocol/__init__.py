"""What both venues' routes and sockets share: requests, paging, subscriptions and faults."""
