"""Why an order was sent or denied, from stored records alone, and the case file that proves it."""
