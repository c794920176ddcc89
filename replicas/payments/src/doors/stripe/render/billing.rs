//! Products, prices, payment links, invoices and their items.

use serde_json::{Value, json};
use stuntbox_kit::json::{items, text};

use super::{address, created, list, nulls, object, shipping, with_nulls};
use crate::records::{seconds, whole};
use crate::stripe::Object;

/// An invoice shows this many of its lines. The rest are paged.
const LINES_SHOWN: usize = 10;

pub fn product(product: &Value) -> Value {
    let own = json!({
        "active": product["active"], "created": created(product), "default_price": product["default_price_id"],
        "description": product["description"], "images": items(product, "images"), "livemode": false,
        "marketing_features": [], "name": product["name"], "type": "service", "unit_label": product["unit_label"],
        "updated": created(product), "url": product["url"],
    });
    object(Object::Product, product, own, "package_dimensions shippable statement_descriptor tax_code tax_details")
}

pub fn price(price: &Value) -> Value {
    let recurring = price["interval"].as_str().map(|interval| {
        let terms = json!({"interval": interval, "interval_count": price["interval_count"], "usage_type": "licensed"});
        with_nulls(terms, "meter trial_period_days")
    });
    let own = json!({
        "active": price["active"], "billing_scheme": "per_unit", "created": created(price), "currency": price["currency"],
        "livemode": false, "lookup_key": price["lookup_key"], "nickname": price["nickname"],
        "product": price["product_id"], "type": if recurring.is_some() { "recurring" } else { "one_time" },
        "recurring": recurring, "tax_behavior": "unspecified", "unit_amount": price["unit_amount"],
        "unit_amount_decimal": whole(price, "unit_amount").to_string(),
    });
    object(Object::Price, price, own, "custom_unit_amount tiers_mode transform_quantity")
}

pub fn link(link: &Value) -> Value {
    let after = match link["redirect_url"].as_str() {
        Some(url) => json!({"type": "redirect", "redirect": {"url": url}}),
        None => json!({"type": "hosted_confirmation", "hosted_confirmation": {"custom_message": link["confirmation"]}}),
    };
    let own = json!({
        "active": link["active"], "after_completion": after, "allow_promotion_codes": false,
        "automatic_tax": {"enabled": false, "liability": null}, "billing_address_collection": "auto",
        "currency": link["currency"], "custom_fields": [],
        "custom_text": nulls("after_submit shipping_address submit terms_of_service_acceptance"),
        "customer_creation": "if_required", "inactive_message": link["inactive_message"], "livemode": false,
        "payment_method_collection": "always", "phone_number_collection": {"enabled": false}, "shipping_options": [],
        "submit_type": "auto", "tax_id_collection": {"enabled": false, "required": "never"},
        "url": format!("https://buy.stripe.com/test_{}", text(link, "id")),
    });
    let nulls = "application application_fee_amount application_fee_percent consent_collection invoice_creation \
        managed_payments on_behalf_of payment_intent_data payment_method_options payment_method_types restrictions \
        shipping_address_collection subscription_data transfer_data";
    object(Object::PaymentLink, link, own, nulls)
}

pub fn link_item(line: &Value) -> Value {
    let amount = whole(&line["price"], "unit_amount").saturating_mul(whole(line, "quantity"));
    let own = json!({
        "amount_discount": 0, "amount_subtotal": amount, "amount_tax": 0, "amount_total": amount,
        "currency": line["price"]["currency"], "description": line["description"],
        "price": line["price"].is_object().then(|| price(&line["price"])), "quantity": line["quantity"],
    });
    object(Object::LinkItem, line, own, "adjustable_quantity")
}

/// What an invoice item and its line on an invoice have in common.
fn billed(item: &Value) -> Value {
    let mut pricing = json!({"type": "price_details", "unit_amount_decimal": whole(item, "unit_amount").to_string()});
    if item["price_id"].is_string() {
        pricing["price_details"] = json!({"price": item["price_id"], "product": item["product_id"]});
    }
    json!({
        "amount": item["amount"], "currency": item["currency"], "description": item["description"],
        "discountable": whole(item, "amount") >= 0, "discounts": [], "invoice": item["invoice_id"], "livemode": false,
        "period": {"start": created(item), "end": created(item)}, "pricing": pricing, "quantity": item["quantity"],
        "quantity_decimal": whole(item, "quantity").to_string(),
    })
}

pub fn invoice_item(item: &Value) -> Value {
    let mut own = billed(item);
    (own["customer"], own["date"]) = (item["customer_id"].clone(), created(item).into());
    (own["proration"], own["tax_rates"]) = (false.into(), json!([]));
    object(Object::InvoiceItem, item, own, "customer_account parent test_clock")
}

pub fn invoice_line(item: &Value) -> Value {
    let details = with_nulls(json!({"invoice_item": item["id"], "proration": false}), "proration_details subscription");
    let mut own = billed(item);
    (own["id"], own["subtotal"]) = (format!("il_{}", text(item, "id")).into(), item["amount"].clone());
    own["parent"] =
        json!({"type": "invoice_item_details", "invoice_item_details": details, "subscription_item_details": null});
    object(Object::InvoiceLine, item, own, "discount_amounts pretax_credit_amounts subscription taxes")
}

pub fn invoice(invoice: &Value) -> Value {
    let (id, status, customer) = (text(invoice, "id"), text(invoice, "status"), &invoice["customer"]);
    let (total, lines, is_final) = (whole(invoice, "total"), items(invoice, "items"), status != "draft");
    let (due, was_charged) = (total.max(0), invoice["payment_id"].is_string());
    let paid = if status == "paid" { due } else { 0 };
    let closed = |as_what: &str| seconds(&invoice["closed_at"]).filter(|_| status == as_what);
    let transitions = json!({
        "finalized_at": seconds(&invoice["finalized_at"]), "marked_uncollectible_at": closed("uncollectible"),
        "paid_at": closed("paid"), "voided_at": closed("void"),
    });
    let shown = lines.iter().take(LINES_SHOWN).map(invoice_line).collect();
    let sums = json!({
        "amount_due": due, "amount_overpaid": 0, "amount_paid": paid, "amount_remaining": due - paid, "amount_shipping": 0,
        "currency": invoice["currency"], "ending_balance": is_final.then_some(total.min(0)),
        "post_payment_credit_notes_amount": 0, "pre_payment_credit_notes_amount": 0, "starting_balance": 0,
        "subtotal": total, "subtotal_excluding_tax": total, "total": total, "total_discount_amounts": [],
        "total_excluding_tax": total, "total_pretax_credit_amounts": [], "total_taxes": [],
    });
    let people = json!({
        "account_country": "US", "customer": invoice["customer_id"], "customer_address": address(&customer["address"]),
        "customer_email": customer["email"], "customer_name": customer["name"], "customer_phone": customer["phone"],
        "customer_shipping": shipping(&customer["shipping"]), "customer_tax_exempt": "none", "issuer": {"type": "self"},
    });
    let terms = json!({
        "attempt_count": u8::from(was_charged), "attempted": status == "paid", "auto_advance": invoice["auto_advance"],
        "automatic_tax": with_nulls(json!({"enabled": false}), "disabled_reason liability provider status"),
        "billing_reason": "manual", "collection_method": invoice["collection_method"], "created": created(invoice),
        "default_payment_method": invoice["payment_method"], "default_tax_rates": [],
        "description": invoice["description"], "discounts": [], "due_date": seconds(&invoice["due_at"]),
        "effective_at": seconds(&invoice["finalized_at"]), "footer": invoice["footer"],
        "hosted_invoice_url": is_final.then(|| format!("https://invoice.stripe.com/i/{id}")),
        "invoice_pdf": is_final.then(|| format!("https://pay.stripe.com/invoice/{id}/pdf")),
        "lines": list(shown, lines.len() > LINES_SHOWN, &format!("/v1/invoices/{id}/lines")), "livemode": false,
        "number": invoice["number"], "payment_settings": nulls("default_mandate payment_method_options payment_method_types"),
        "period_end": created(invoice), "period_start": created(invoice), "status": status, "status_transitions": transitions,
    });
    let fields = |part: Value| if let Value::Object(fields) = part { fields } else { Default::default() };
    let nulls = "account_name account_tax_ids application automatically_finalizes_at custom_fields customer_account \
        default_source from_invoice last_finalization_error latest_revision next_payment_attempt on_behalf_of parent \
        receipt_number rendering shipping_cost shipping_details statement_descriptor test_clock webhooks_delivered_at";
    object(Object::Invoice, invoice, [terms, sums, people].into_iter().flat_map(fields).collect(), nulls)
}
