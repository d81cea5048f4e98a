openapi: 3.0.3
info: {title: ERP, version: "2"}
servers:
  - url: https://erp.example/api/v2
paths:
  /invoices:
    get:
      operationId: listInvoices
      summary: Open invoices.
      parameters:
        - {name: $filter, in: query, schema: {type: string}}
        - {name: status, in: query, schema: {type: array, items: {type: string}}}
        - {name: ids, in: query, explode: false, schema: {type: array, items: {type: string}}}
        - {name: Tenant, in: header, schema: {type: string}}
        - {name: Authorization, in: header, required: true, schema: {type: string}}
        - {name: session, in: cookie, schema: {type: string}}
  /invoices/{number}:
    parameters:
      - $ref: "#/components/parameters/Number"
    get:
      operationId: getInvoice
    put:
      operationId: putInvoice
      requestBody:
        content:
          application/json:
            schema:
              properties:
                number: {type: string}
    delete:
      operationId: deleteInvoice
  /invoices/{number}/scan:
    post:
      operationId: uploadScan
      parameters:
        - $ref: "#/components/parameters/Number"
      requestBody:
        content:
          multipart/form-data: {}
  /payments:
    post:
      operationId: pay
      summary: Pay an invoice.
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Payment"}
  /refunds:
    post:
      operationId: refund
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema:
              properties:
                amount: {type: number}
                note: {type: string}
                tags: {type: object}
  /suppliers:
    post:
      operationId: addSupplier
      requestBody:
        $ref: https://erp.example/bodies.yaml#/Supplier
components:
  parameters:
    Number: {name: number, in: path, required: true, schema: {type: string}}
  schemas:
    Money:
      required: [amount]
      properties:
        amount: {type: number, minimum: 0, exclusiveMinimum: true, multipleOf: 0.01}
    Payment:
      allOf:
        - $ref: "#/components/schemas/Money"
        - required: [id, payee]
          properties:
            id: {type: string, readOnly: true}
            payee: {type: string}
            country: {type: string, nullable: true, enum: [NO, SE]}
            account: {type: string, enum: [00420, 1200]}
            centre: {$ref: "#/components/schemas/Centre"}
    Centre:
      type: object
      properties:
        code: {type: string}
        parent: {$ref: "#/components/schemas/Centre"}
