slug: cost-tracing
name: Billed cost tracing
description: Traces each line of a carrier's bill back to the agreed rate card. It only reads.
audience: everyone
model: {name: scripted-stand-in}
calculator: true
starter_prompts:
  - Reconcile the attached parcel bill against the rate card
  - Why is the bill B-1004 higher than expected?
  - Check all open bills against their rate cards
  - Why does Meridian Rail have negative bills?
  - Draft a letter that disputes the bill B-1004
mcp_servers:
  - name: ledger
    tools:
      list_suppliers: {effect: read}
      list_bills: {effect: read}
      get_bill: {effect: read}
      get_rate_card: {effect: read}
