# METADATA
# title: Mandate's products
# description: >-
#   The order is in one of the key's products. This binds exits too. Cancels are exempt.
# custom:
#   code: MANDATE_PRODUCT
#   http_status: 403
#   citation: Pehra's own rule; no circular asks for it
#   confidence: design
#   setting: Mandate `products`
#   unit: text
#   needs: [order.product, mandate.products]
#   message: This key's mandate does not cover the product {observed}.
#   remedy: Set `product` to one of {limit}.
package pehra.controls.mandate_product

import data.pehra.mandate

outcome := "not_applicable" if {
	mandate.is_silent
} else := "pass" if {
	mandate.permits(input.mandate.products, input.order.product)
}

evidence := {"observed": input.order.product, "limit": input.mandate.products}
